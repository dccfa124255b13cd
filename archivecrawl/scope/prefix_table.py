"""A scope's SURT prefixes: in memory, and in a temporary file once they are many."""

import sqlite3
from itertools import chain
from os.path import commonprefix

from archivecrawl.common.overflow import scratch_db
from archivecrawl.common.urls import PrefixSet

#: The most prefixes, or hosts, that a worker keeps in memory. Each takes about 150 bytes there.
IN_MEMORY = 150_000
#: Up to this many prefixes are added one by one. For more it is quicker to sort them all again.
_MAX_INSERTS = 1000

_SCHEMA = "CREATE TABLE prefixes (prefix TEXT PRIMARY KEY) WITHOUT ROWID"
_PREDECESSOR = "SELECT max(prefix) FROM prefixes WHERE prefix <= ?"


class PrefixTable:
    """Finds the longest prefix of a text, with bounded memory however many seeds a run has."""

    def __init__(self) -> None:
        self._in_memory = PrefixSet()
        self._db: sqlite3.Connection | None = None

    def __bool__(self) -> bool:
        return bool(self._db or self._in_memory)

    def add(self, prefixes: list[str]) -> None:
        if self._db or len(self._in_memory) + len(prefixes) > IN_MEMORY:
            self._db = self._db or scratch_db(self, _SCHEMA)
            rows = zip(sorted(chain(self._in_memory, prefixes)))
            self._db.executemany("INSERT OR IGNORE INTO prefixes VALUES (?)", rows)
            self._in_memory = PrefixSet()
        elif len(prefixes) > _MAX_INSERTS:
            self._in_memory = PrefixSet(chain(self._in_memory, prefixes))
        else:
            for prefix in prefixes:
                self._in_memory.add(prefix)

    def longest(self, text: str) -> str | None:
        if self._db is None:
            return self._in_memory.longest(text)
        # A prefix of the text that sorts before its predecessor is a prefix of that one too.
        while before := self._db.execute(_PREDECESSOR, (text,)).fetchone()[0]:
            if text.startswith(before):
                return str(before)
            text = commonprefix([text, before])  # noqa: RUF071
        return None
