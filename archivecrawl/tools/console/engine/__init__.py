"""Heritrix's REST API, at `/engine`. `routes.py` is the place to start reading."""
