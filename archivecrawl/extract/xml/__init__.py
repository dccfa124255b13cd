"""Finds links in sitemaps, feeds, SVG and other XML."""
