"""Checks that WARCs are whole, and that a job's indexes, logs and manifest agree with them."""
