"""The HTTP client, and the download handler that uses it."""
