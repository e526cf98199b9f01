"""Experiments on live parsers, which name the cause of each disagreement."""
