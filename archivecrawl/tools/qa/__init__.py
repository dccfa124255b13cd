"""Checks how the pages of a crawl look in a browser, from the archive alone."""
