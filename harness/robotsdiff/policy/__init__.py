"""Crawl policy: commands that make cases for the same runner."""
