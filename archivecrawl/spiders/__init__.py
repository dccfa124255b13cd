"""The archive spider, whose callback runs the extractors."""
