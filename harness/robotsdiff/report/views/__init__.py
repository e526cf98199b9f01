"""What each command has to say, before it has a format."""
