"""Where the frontier keeps its queues and its seen-set: SQLite or Redis."""
