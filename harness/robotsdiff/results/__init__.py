"""What a run means: its frames and tables, and the gate's verdict. No parser runs here."""
