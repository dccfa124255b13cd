"""Stage 6: gives each outcome to the frontier, then to the log, tallies, alerts and reports."""
