"""The archive spider."""
