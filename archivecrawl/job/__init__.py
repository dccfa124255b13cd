"""A job: its folder, its settings and its seeds."""
