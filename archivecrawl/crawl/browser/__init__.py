"""Opens pages in Chromium, whose every request is answered by the archive or by the crawl."""
