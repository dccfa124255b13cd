"""A job's real pages: those that a reader would want, among all that was captured."""
