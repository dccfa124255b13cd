"""The HTTP/1 client, and the download handler that uses it."""
