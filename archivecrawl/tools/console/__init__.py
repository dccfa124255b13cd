"""The web console: a process of its own, which knows crawls only by their folders."""
