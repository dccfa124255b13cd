"""Reads what was archived: WARC records, index lines, and a job's captures of a URL."""
