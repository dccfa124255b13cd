"""Finds links in JavaScript and JSON."""
