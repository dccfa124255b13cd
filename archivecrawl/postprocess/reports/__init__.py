"""Reports on a run, worked out from its logs, so that they need nothing of a running crawl."""
