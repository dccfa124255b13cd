"""A job's saved state: runs, locks, ledgers, amendments, logs and status."""
