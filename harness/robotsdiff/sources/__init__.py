"""A reader for each input format: anything becomes cases."""
