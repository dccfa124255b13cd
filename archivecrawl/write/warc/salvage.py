"""Finds the whole records in a WARC that no ledger accounts for."""

from collections.abc import Iterator
from pathlib import Path

from archivecrawl.common.http.exchange import RecordLocation
from archivecrawl.common.warc.blocks import read_exchange, read_metadata, read_start
from archivecrawl.common.warc.records import CAPTURE_TYPES, OPEN, Damage, Record, scan
from archivecrawl.items import Exchange
from archivecrawl.write.warc.index import index_line

#: A request's body is part of its index key.
_MAX_REQUEST = 64_000_000


class Salvage:
    """Scans a WARC from an offset, and rebuilds the index lines of its captures."""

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
                held, found.has_secret_body = (record, found), True
            elif held and held[0]["WARC-Record-ID"] == record["WARC-Concurrent-To"]:
                _complete(held[1], found)
        if held:
            yield self._line(*held)

    def _line(self, record: Record, exchange: Exchange) -> str:
        self.captures += 1
        place = RecordLocation(self._path.name.removesuffix(OPEN), record.offset, record.length)
        date, digest = record["WARC-Date"], record["WARC-Payload-Digest"]
        if not exchange.head:  # as in HTTP/0.9: the block is the payload
            digest = digest or record["WARC-Block-Digest"]
        revisit = record.type == "revisit"
        return index_line(record.url, date, digest, exchange, place, revisit=revisit)


def _inspect(record: Record) -> Exchange | bytes | dict[str, str] | None:
    if record.type in CAPTURE_TYPES:
        return read_exchange(record, 0)
    if record.type == "request":
        return read_start(record, _MAX_REQUEST)
    return read_metadata(record) if record.type == "metadata" else None


def _complete(exchange: Exchange, companion: bytes | dict[str, str] | None) -> None:
    if isinstance(companion, bytes):
        exchange.request = companion
    elif companion is not None:
        # A login is a prerequisite. Its form must stay out of the index, as must any in doubt.
        exchange.has_secret_body = companion.get("hopsFromSeed", "").endswith("P")
