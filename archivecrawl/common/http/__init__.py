"""HTTP responses as they are on the wire, for both the fetcher and the WARC reader."""
