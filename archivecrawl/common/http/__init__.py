"""HTTP/1 responses as they are on the wire: read alike when fetched and when read back."""
