"""What lives in a job's `state/`: runs, locks, ledgers and status, and the checkpoints that keep
them true."""
