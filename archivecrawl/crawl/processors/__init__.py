"""Gives any processor, built in or a user's, a name, a filter and isolation from its faults."""
