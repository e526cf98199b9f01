"""From results to text. No parser runs here."""
