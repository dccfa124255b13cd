"""What the stages share while a crawl runs. Components reach it through `context.py`."""
