"""Writes WARC files and their indexes. Start at `writer.py`."""
