"""What each command does, from its inputs to a Status. No option is parsed here."""
