"""Starting one of this package's modules as a process of its own."""

import os
import sys


def child_environment() -> dict[str, str]:
    """Under scrapyd this package is in an egg that only `sys.path` knows of."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
