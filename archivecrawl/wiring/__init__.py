"""What the add-on installs: the whole crawler, or just the archiving of another's traffic."""
