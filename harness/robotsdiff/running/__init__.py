"""Cases times parsers, and the run file that records it."""
