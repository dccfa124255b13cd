"""A job's captures of a URL, whether or not its crawl is running. Withheld ones are left out."""

import re
import sqlite3
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.http.exchange import Exchange
from archivecrawl.common.urls import index_key
from archivecrawl.common.warc.blocks import read_exchange, read_metadata
from archivecrawl.common.warc.cdxj import (
    REVISIT,
    SUPERSEDED,
    IndexEntry,
    lines_starting,
    read_lines,
    timestamp_of,
)
from archivecrawl.common.warc.records import OPEN, Record, is_present, records_at
from archivecrawl.job.archive.takedowns import UrlSet, refuse_during_erase, takedowns_of
from archivecrawl.job.archive.uploads import refuse_if_stored, stored_copy
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.ledger import ledger_paths, read_only
from archivecrawl.job.state.runs import Run

_WARC_TIME = re.compile(r".*-(\d{14})\d{3}-\d{5}")
_OPEN_LINES = "SELECT line FROM index_lines WHERE warc = ? AND line > ? AND line < ?"


class StoredCapture(NamedTuple):
    """A capture, read back from its WARC."""

    #: The WARC header, as in `record["WARC-Date"]`.
    record: Record
    #: As replayed: a revisit has its original's payload and, after a 304, its head too.
    exchange: Exchange
    #: A revisit's original. None, and the payload empty, if that is not in this job.
    original: IndexEntry | None


def captures_of(folder: JobFolder, url: str) -> list[IndexEntry]:
    """The oldest first. As in replay, `www`, the scheme and letter case make no difference."""
    return _not_withheld(folder, _entries(folder, f"{index_key(url)} "))


def captures_by_any_method(folder: JobFolder, url: str) -> list[IndexEntry]:
    """As `captures_of`, with those of a POST or the like, whose key has its body in the query."""
    others = _entries(folder, index_key(url).partition("?")[0] + "?", containing='"method":')
    others = _not_withheld(folder, [entry for entry in others if entry.url == url])
    return sorted([*captures_of(folder, url), *others], key=age)


def captures_among(folder: JobFolder, urls: UrlSet) -> list[IndexEntry]:
    """The captures that some take-downs cover, or would. They are for counting, and not to show."""
    starts: set[str] = set()
    for key, is_prefix in (event.target for event in urls.events):
        path = key.partition("?")[0]
        starts.update((path,) if is_prefix else (f"{key} ", f"{path}?"))
    entries = _entries(folder, *starts) if starts else ()
    return list({age(entry): entry for entry in entries if entry.url in urls}.values())


def _not_withheld(folder: JobFolder, entries: list[IndexEntry]) -> list[IndexEntry]:
    withheld = takedowns_of(folder).withheld
    return [entry for entry in entries if entry.url not in withheld]


def age(entry: IndexEntry) -> tuple[str, str, int]:
    """Sorts the oldest capture first."""
    return entry.timestamp, entry.filename, int(entry.offset)


def _entries(folder: JobFolder, *prefixes: str, containing: str = "") -> list[IndexEntry]:
    refuse_during_erase(folder, only_reading=True)
    # Finalizing a WARC moves its lines from a ledger to a file, so the ledgers are read first.
    lines = {line for line in _open_lines(folder, prefixes) if containing in line}
    starts = sorted((mark + prefix).encode() for prefix in prefixes for mark in ("", SUPERSEDED))
    for path in folder.indexes.glob("*.cdxj"):
        texts = (line.decode(errors="replace").rstrip() for line in lines_starting(path, *starts))
        lines.update(text for text in texts if containing in text)
    try:
        return sorted(map(IndexEntry.parse, lines), key=age)
    except ValueError as error:
        raise JobError(f"An index in {folder.indexes} is damaged: {error}") from None


def read_capture(folder: JobFolder, entry: IndexEntry, limit: int) -> StoredCapture:
    """Reads at most `limit` bytes of the body."""
    record, exchange = read_record(warc_of(folder, entry), int(entry.offset), limit)
    original = None
    if record.type == "revisit":
        # A revisit keeps its content though its original, under another URL, is withheld.
        original = original_of(folder, record, lambda key: _entries(folder, f"{key} "))
    if original:
        _, whole = read_record(warc_of(folder, original), int(original.offset), limit)
        exchange = resolved(exchange, whole)
    return StoredCapture(record, exchange, original)


def read_record(warc: Path, offset: int, limit: int) -> tuple[Record, Exchange]:
    with _records_at(warc, offset) as records:
        for record in records:
            return record, read_exchange(record, limit)
    raise JobError(f"{warc}, offset {offset}: the file ends before this")


def resolved(revisit: Exchange, original: Exchange) -> Exchange:
    if not revisit.head or revisit.status == 304:
        return original
    return replace(
        revisit, body=original.body, payload=original.payload, truncated=original.truncated
    )


def metadata_of(folder: JobFolder, entry: IndexEntry) -> dict[str, str]:
    """The metadata record's fields, such as `title` and `hopsFromSeed`."""
    with companion_of(folder, entry, "metadata") as record:
        return read_metadata(record) if record else {}


@contextmanager
def companion_of(folder: JobFolder, entry: IndexEntry, kind: str) -> Iterator[Record | None]:
    """A capture's "request" or "metadata" record. They follow the capture, in that order."""
    with _records_at(warc_of(folder, entry), int(entry.offset) + int(entry.length)) as records:
        record = next(records, None)
        if record and record.type == "request" and kind != "request":
            record = next(records, None)
        yield record if record and record.type == kind else None


def read_warcinfo(warc: Path) -> dict[str, str]:
    with records_at(warc, 0) as records:
        first = next(records, None)
        return read_metadata(first) if first and first.type == "warcinfo" else {}


@contextmanager
def _records_at(warc: Path, offset: int) -> Iterator[Iterator[Record]]:
    try:
        with records_at(warc, offset) as records:
            yield records
    except JobError:
        refuse_if_stored(warc)
        raise


def warc_of(folder: JobFolder, entry: IndexEntry) -> Path:
    return folder.warcs / Path(entry.filename).name


def warc_time(name: str) -> str:
    """When a WARC was begun, from its name or its index's, in the form of a run's id."""
    return began[1] if (began := _WARC_TIME.match(name)) else ""


def run_of(warc: str, runs: Sequence[Run]) -> Run | None:
    """Of all a job's runs, the one during which a WARC was begun."""
    number = bisect(runs, warc_time(warc), key=lambda run: run.id)
    return runs[number - 1] if number else None


def original_of(
    folder: JobFolder, revisit: Record, with_key: Callable[[str], Iterable[IndexEntry]]
) -> IndexEntry | None:
    """The capture with a revisit's payload, among those that `with_key` gives for an index key."""
    url = revisit.uri("WARC-Refers-To-Target-URI") or revisit.url
    when = timestamp_of(revisit["WARC-Refers-To-Date"])
    candidates = [
        entry
        for entry in with_key(index_key(url))
        if entry.mime != REVISIT and entry.digest == revisit["WARC-Payload-Digest"]
        if is_present(warc := warc_of(folder, entry)) or stored_copy(warc)
    ]
    return max(candidates, key=lambda e: (e.url == url, e.timestamp == when), default=None)


def entries_in(indexes: Iterable[Path]) -> Iterator[IndexEntry]:
    """Every line of some indexes, withheld or not. Raises JobError for a damaged one."""
    for path in indexes:
        for number, line in enumerate(read_lines([path]), start=1):
            try:
                yield IndexEntry.parse(line)
            except ValueError:
                raise JobError(
                    f"{path}, line {number}: this is not CDXJ. Delete the file, and "
                    "`archivecrawl recover` writes it again."
                ) from None


def _open_lines(folder: JobFolder, prefixes: Sequence[str]) -> Iterator[str]:
    warcs = [path.stem for path in folder.warcs.glob(f"*{OPEN}")]
    for path in ledger_paths(folder) if warcs else ():
        # A ledger that has only just been made has no lines yet, and a damaged one has none left.
        with suppress(sqlite3.DatabaseError), closing(read_only(path)) as db:
            for warc, prefix in product(warcs, prefixes):
                rows = db.execute(
                    _OPEN_LINES, (warc, prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1))
                )
                yield from (line for (line,) in rows)
