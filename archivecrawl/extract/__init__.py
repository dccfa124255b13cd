"""Stage 4: finds links and metadata in a response. Each format has a module."""
