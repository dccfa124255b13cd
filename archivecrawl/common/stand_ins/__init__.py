"""Pages that stand in for a site, such as browser checks and parked domains."""
