"""How many of the causes that attribution names are true, where the real change is known."""
