"""Stage 3: the downloader middlewares and handlers that get a URL and keep its exact bytes."""
