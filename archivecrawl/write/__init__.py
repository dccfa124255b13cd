"""Stage 5: stores captures in WARC files, with an index for each, and each payload only once."""
