"""Logs in: by HTTP authentication, or by a form."""
