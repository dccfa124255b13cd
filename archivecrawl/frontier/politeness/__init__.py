"""Decides when each host may be fetched from."""
