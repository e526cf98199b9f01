"""Cases times parsers give results."""
