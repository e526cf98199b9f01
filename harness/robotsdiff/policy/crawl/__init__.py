"""A crawler's registry against its origins' files."""
