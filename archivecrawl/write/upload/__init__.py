"""Copies finished WARCs to storage, verifies the copies, and removes or restores local files."""
