"""Archives the traffic of another project's spiders, and leaves their crawl as it was."""
