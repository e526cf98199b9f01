"""Differential testing for robots.txt parsers."""
