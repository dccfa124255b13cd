"""A job's settings: the typed model of job.toml, and the layers that are merged into it."""
