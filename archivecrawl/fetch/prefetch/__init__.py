"""Checks before a fetch: that the host is alive, has an address, and allows it in robots.txt."""
