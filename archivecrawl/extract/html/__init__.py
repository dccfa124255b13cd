"""Finds links in HTML."""
