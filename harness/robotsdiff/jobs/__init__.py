"""What each command does, from sources to a run file. No option is parsed here."""
