"""Reads a Spring configuration as data. No class is loaded, and no expression is evaluated."""
