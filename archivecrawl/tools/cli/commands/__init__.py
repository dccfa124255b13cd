"""The subcommands. `--help` imports them all, so each imports anything slow only when it runs."""
