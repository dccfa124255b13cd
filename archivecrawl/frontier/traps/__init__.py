"""Learns which of a host's URLs bring nothing new, and leaves them. Start at learner.py."""
