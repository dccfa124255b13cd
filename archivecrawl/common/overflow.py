"""Collections that move to a temporary file once they are large.

A national crawl has millions of seeds and hosts. Its scope has a prefix, and its report a row, for
each.
"""

import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from msgspec import msgpack

T = TypeVar("T")

#: The most items that one collection keeps in memory.
_IN_MEMORY = 20_000

_encode = msgpack.Encoder().encode


class SpillingDict(Generic[T]):
    """Values by key, in the order that they were added.

    A value may be changed in place, until the next call of `get` or `put`.
    """

    def __init__(self, kind: type[T], in_memory: int = 0) -> None:
        self._in_memory = in_memory or _IN_MEMORY
        self._decode = msgpack.Decoder(kind).decode
        self._cached: dict[str, T] = {}
        self._db: sqlite3.Connection | None = None

    def get(self, key: str) -> T | None:
        value = self._cached.get(key)
        if value is None and self._db:
            row = self._db.execute("SELECT value FROM items WHERE key = ?", (key,)).fetchone()
            return self.put(key, self._decode(row[0])) if row else None
        return value

    def put(self, key: str, value: T) -> T:
        if len(self._cached) >= self._in_memory:
            self._spill()
        self._cached[key] = value
        return value

    def __iter__(self) -> Iterator[T]:
        if not self._db:
            return iter(self._cached.values())
        rows = self._spill().execute("SELECT value FROM items ORDER BY rowid")
        return (self._decode(value) for (value,) in rows)

    def _spill(self) -> sqlite3.Connection:
        self._db = self._db or scratch_db(self, "CREATE TABLE items (key TEXT UNIQUE, value)")
        self._db.executemany(
            "INSERT INTO items VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            ((key, _encode(value)) for key, value in self._cached.items()),
        )
        self._cached.clear()
        return self._db


def unique(lines: Iterable[str]) -> Iterator[str]:
    """Each line once, at its first place."""
    seen = SpillingDict(bool)
    for line in lines:
        if not seen.get(line):
            seen.put(line, True)
            yield line


def listed(
    rows: Iterable[T], order: Callable[[T], tuple[int | str, ...]] = lambda row: ()
) -> Sequence[T]:
    """Like `sorted`, but on disk if there are many rows. All must be of one struct type."""
    rows = iter(rows)
    first = list(islice(rows, _IN_MEMORY))
    if len(first) < _IN_MEMORY:
        return sorted(first, key=order)
    return _SortedOnDisk(first[0], chain(first, rows), order)


class _SortedOnDisk(Sequence[T]):
    def __init__(
        self, sample: T, rows: Iterable[T], order: Callable[[T], tuple[int | str, ...]]
    ) -> None:
        self._decode = msgpack.Decoder(type(sample)).decode
        keys = "".join(f"key{number}, " for number in range(len(order(sample))))
        self._db = db = scratch_db(self, f"CREATE TABLE rows ({keys}value)")
        insert = f"INSERT INTO rows VALUES ({'?, ' * len(order(sample))}?)"
        self._count = db.executemany(insert, ((*order(r), _encode(r)) for r in rows)).rowcount
        db.execute(f"CREATE TABLE sorted AS SELECT value FROM rows ORDER BY {keys}rowid")

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        rows = self._db.execute("SELECT value FROM sorted ORDER BY rowid")
        return (self._decode(value) for (value,) in rows)

    def __getitem__(self, index: int | slice) -> Any:
        place = range(self._count)[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        row = self._db.execute("SELECT value FROM sorted WHERE rowid = ?", (place + 1,)).fetchone()
        return self._decode(row[0])


def scratch_db(owner: object, schema: str) -> sqlite3.Connection:
    """A database on disk that lasts as long as `owner`. It has no name, so a crash leaves none."""
    db = sqlite3.connect("", check_same_thread=False)
    weakref.finalize(owner, db.close)
    db.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return db
