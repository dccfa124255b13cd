"""Code that knows neither a job nor Scrapy: URLs, HTTP/1 framing, WARC reading, status codes."""
