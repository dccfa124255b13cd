"""What a crawl knows of its secrets: which sites get them, and what they look like."""
