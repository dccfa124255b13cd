"""Replays a job in a browser: pywb, behind a gateway that confines the archived pages."""
