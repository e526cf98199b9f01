"""Talking to one adapter: its process or container, the protocol, and the client."""
