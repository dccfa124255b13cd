"""Stage 4: finds links, and other facts, in a response. Each format has a module."""
