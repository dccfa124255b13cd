"""Reads a job's archive: its captures of a URL, the superseded ones, and the manifest."""
