"""Deduplication: finds the original of a payload that is already archived."""
