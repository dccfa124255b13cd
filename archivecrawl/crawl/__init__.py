"""Installs the stages in Scrapy, and starts, pauses and stops a crawl."""
