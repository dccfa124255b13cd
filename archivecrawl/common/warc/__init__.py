"""Reads WARC and ARC records, their digests, and CDXJ index lines."""
