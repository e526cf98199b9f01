"""What every other package builds on: records, errors, limits, configuration, text and files."""
