"""From a run file to text. Nothing here starts a parser."""
