"""Finds the whole records in a WARC that no ledger accounts for."""

from collections.abc import Iterator
from pathlib import Path

from archivecrawl.items import Exchange, RecordLocation
from archivecrawl.reading.blocks import read_exchange, read_start
from archivecrawl.reading.records import CAPTURE_TYPES, OPEN, Damage, Record, scan
from archivecrawl.write.index import index_line

#: A request's body is part of its index key.
_MAX_REQUEST = 64_000_000


class Salvage:
    def __init__(self, path: Path, start: int = 0) -> None:
        #: Where the last whole record ends, once `index_lines` has been read through.
        self.end = start
        self.captures = 0
        #: Stretches that are no records, and have whole ones after them.
        self.gaps: list[Damage] = []
        self._path = path

    def index_lines(self) -> Iterator[str]:
        held: tuple[Record, Exchange] | None = None
        damage: Damage | None = None
        for item in scan(self._path, _inspect, self.end):
            if isinstance(item, Damage):
                damage = item
                continue
            record, found = item
            self.end = record.offset + record.length
            if damage:
                self.gaps.append(damage)
                damage = None
            if isinstance(found, Exchange):
                if held:
                    yield self._line(*held)
                held = record, found
            elif found and held and held[0]["WARC-Record-ID"] == record["WARC-Concurrent-To"]:
                held[1].request = found
        if held:
            yield self._line(*held)

    def _line(self, record: Record, exchange: Exchange) -> str:
        self.captures += 1
        place = RecordLocation(self._path.name.removesuffix(OPEN), record.offset, record.length)
        date, digest = record["WARC-Date"], record["WARC-Payload-Digest"]
        revisit = record.type == "revisit"
        return index_line(record.url, date, digest, exchange, place, revisit=revisit)


def _inspect(record: Record) -> Exchange | bytes:
    if record.type in CAPTURE_TYPES:
        return read_exchange(record, 0)
    return read_start(record, _MAX_REQUEST) if record.type == "request" else b""
