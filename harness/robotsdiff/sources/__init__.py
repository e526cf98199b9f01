"""One reader per input format, and probe generation: anything becomes cases."""
