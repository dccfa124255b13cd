"""How each stage declares its built-in processors, for the add-on to install."""

from typing import NamedTuple


class Builtin(NamedTuple):
    #: What `[filters]` and the log call it.
    name: str
    path: str
    #: Its place in the stage's priority dictionary.
    order: int
