"""The FTP client, and the download handler that uses it."""
