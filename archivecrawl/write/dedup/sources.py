"""The originals in CDX, CDXJ and WARC files, read as a stream."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from archivecrawl.errors import JobError
from archivecrawl.reading.blocks import split_message
from archivecrawl.reading.cdxj import REVISIT, IndexEntry
from archivecrawl.reading.records import EMPTY_DIGEST, Damage, Record, scan
from archivecrawl.wire.framing import framing_of
from archivecrawl.write.dedup.original import Original, original_in

WARCS = (".warc", ".warc.gz")
INDEXES = (".cdx", ".cdxj", ".cdx.gz", ".cdxj.gz")

_SHA1 = re.compile("sha1:[A-Z2-7]{32}")
_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)\d*")
#: With no legend, a line starts as a CDX server's does: key, time, URL, type, status, digest.
_USUAL_LEGEND = list("Nbamsk")


def originals_in(path: Path, complain: Callable[[str], None]) -> Iterator[Original]:
    is_warc = path.name.lower().endswith(WARCS)
    try:
        for original in _in_warc(path, complain) if is_warc else _in_index(path):
            if _SHA1.fullmatch(original.digest) and original.digest != EMPTY_DIGEST:
                yield original
    except UnicodeDecodeError:
        raise JobError(f"{path}: this is not UTF-8 text. Save it again as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise JobError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _in_warc(path: Path, complain: Callable[[str], None]) -> Iterator[Original]:
    # wget writes a request before its response, and Heritrix after. Either names the other.
    held: Original | None = None
    not_a_get = None
    for item in scan(path, lambda record: _inspect(record, path)):
        if isinstance(item, Damage):
            complain(f"{path}, offset {item.offset}: {item.cause}. That part gives no originals.")
            continue
        record, found = item
        if found is True:
            not_a_get = record["WARC-Record-ID"]
            if held and held.record_id == record["WARC-Concurrent-To"]:
                held = None
        elif found and record["WARC-Concurrent-To"] != not_a_get:
            if held:
                yield held
            held = found
    if held:
        yield held


def _inspect(record: Record, path: Path) -> Original | bool:
    """The original that a response is; or whether this is a request other than a GET."""
    if record.type == "request":
        return not next(record.block, b"").startswith(b"GET ")
    if record.type != "response" or record["WARC-Truncated"]:
        return False
    head, body = split_message(record)
    framing = framing_of(head, "GET")
    for chunk in body:
        framing.feed(chunk)
    # wget stores a body that was cut short without marking it.
    if not head.raw or not framing.may_end:
        return False
    return original_in(record, head.status, head.headers, str(path))


def _in_index(path: Path) -> Iterator[Original]:
    legend = _USUAL_LEGEND
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        for number, line in enumerate(file, start=1):
            words = line.split()
            if not words or words[0].startswith(("!", "@")):
                continue
            if words[0].upper() == "CDX":
                legend = words[1:]
                continue
            try:
                is_cdxj = len(words) > 2 and words[2].startswith("{")
                entry = IndexEntry.parse(line) if is_cdxj else _cdx_entry(legend, words)
                if original := _as_original(entry, path):
                    yield original
            except ValueError as error:
                raise JobError(f"{path}, line {number}: not CDX or CDXJ ({error})") from None


def _cdx_entry(legend: list[str], words: list[str]) -> IndexEntry:
    fields = dict(zip(legend, words, strict=False))
    if missing := [letter for letter in "abmsk" if letter not in fields]:
        raise ValueError(f"the field {missing[0]!r} is missing")
    method = "POST" if "__wb_method=" in fields.get("N", "") else ""
    url, mime, status, digest, timestamp = (fields[letter] for letter in "amskb")
    return IndexEntry(url.strip("<>"), mime, status, digest, method=method, timestamp=timestamp)


def _as_original(entry: IndexEntry, path: Path) -> Original | None:
    if not (when := _TIMESTAMP.fullmatch(entry.timestamp)):
        raise ValueError(f"{entry.timestamp[:30]!r} is no timestamp")
    is_whole_get = entry.mime != REVISIT and not entry.truncated and entry.method in ("", "GET")
    is_http = entry.url.startswith("http") and entry.url.isprintable() and entry.status.isdecimal()
    if not is_whole_get or not is_http:
        return None
    digest = f"sha1:{entry.digest.upper().removeprefix('SHA1:')}"
    date = "{}-{}-{}T{}:{}:{}Z".format(*when.groups())
    status = int(entry.status)
    return Original(digest, status, entry.chunked, None, entry.url, date, "", str(path), None)
