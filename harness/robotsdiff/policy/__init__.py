"""Decisions about a site's file or a crawler's paths. Nothing is rendered here."""
