"""Cookies by RFC 6265, kept for the whole run."""
