"""Reads a job's archive: its captures of a URL, those withheld or superseded, and the manifest."""
