"""What runs outside a crawl: the command line, the console, and the tools for a finished job."""
