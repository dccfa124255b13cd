"""Repairs a finished crawl, in a small new run."""
