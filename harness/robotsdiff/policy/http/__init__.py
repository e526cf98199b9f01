"""Fetching a robots.txt, and judging how it was served."""
