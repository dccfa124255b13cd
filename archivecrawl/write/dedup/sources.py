"""Reads the originals in CDX, CDXJ, WARC and ARC files, as a stream."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from archivecrawl.common.errors import JobError
from archivecrawl.common.http.spool import sha1_label
from archivecrawl.common.warc.blocks import PayloadDigests
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.common.warc.digests import algorithm_of, normalized
from archivecrawl.common.warc.records import ARCHIVE_SUFFIXES, EMPTY_DIGEST, Damage, Record, scan
from archivecrawl.write.dedup.original import Original, original_in

_WORD = re.compile("[!-~]+")
_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)\d*")
#: With no legend, a line starts as a CDX server's does: key, time, URL, type, status, digest.
_USUAL_LEGEND = list("Nbamsk")


def originals_in(path: Path, complain: Callable[[str], None]) -> Iterator[Original]:
    is_warc = path.name.lower().endswith(ARCHIVE_SUFFIXES)
    try:
        for original in _in_warc(path, complain) if is_warc else _in_index(path):
            if original.digest != EMPTY_DIGEST:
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
        if isinstance(found, str):
            complain(f"{path}, offset {record.offset}: {found}. That record is no original.")
        elif found is True:
            not_a_get = record["WARC-Record-ID"]
            if held and held.record_id == record["WARC-Concurrent-To"]:
                held = None
        elif found and record["WARC-Concurrent-To"] != not_a_get:
            if held:
                yield held
            held = replace(found, offset=None) if record.shares_member else found
    if held:
        yield held


def _inspect(record: Record, path: Path) -> Original | str | bool:
    """A response's original, or what is wrong with it; or whether this is a request but no GET.

    The payload is hashed here, so the record's own digest may be of any kind, or missing.
    """
    if record.type == "request":
        return not next(record.block, b"").startswith(b"GET ")
    is_partial = record["WARC-Truncated"] or record["WARC-Segment-Number"]
    if record.type != "response" or is_partial or not record.is_http:
        return False
    payload = PayloadDigests(record, ["sha1", "sha256"])
    if payload.is_wrong:
        return "the payload does not match its WARC-Payload-Digest"
    original = original_in(record, payload.head.status, payload.head.headers, str(path))
    digest, label = sha1_label(payload.raw["sha1"]), original.digest or payload.as_stored
    # These go into the header of a revisit, and the label into a column of the crawl log too.
    can_be_named = all(_WORD.fullmatch(each) for each in (label, original.date))
    can_be_named = can_be_named and bool(original.url) and original.record_id.isprintable()
    # wget stores a body that was cut short without marking it.
    if not (payload.head.raw and payload.is_whole and can_be_named):
        return False
    label = "" if label == digest else label
    return replace(original, digest=digest, sha256=payload.raw["sha256"].hex(), label=label)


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
                # pywb's indexes may show a POST only in its key.
                if (original := _as_original(entry, path)) and "__wb_method=" not in words[0]:
                    yield original
            except ValueError as error:
                raise JobError(f"{path}, line {number}: not CDX or CDXJ ({error})") from None


def _cdx_entry(legend: list[str], words: list[str]) -> IndexEntry:
    fields = dict(zip(legend, words, strict=False))
    if missing := [letter for letter in "abmsk" if letter not in fields]:
        raise ValueError(f"the field {missing[0]!r} is missing")
    url, mime, status, digest, timestamp = (fields[letter] for letter in "amskb")
    return IndexEntry(url.strip("<>"), mime, status, digest, timestamp=timestamp)


def _as_original(entry: IndexEntry, path: Path) -> Original | None:
    if not (when := _TIMESTAMP.fullmatch(entry.timestamp)):
        raise ValueError(f"{entry.timestamp[:30]!r} is no timestamp")
    is_whole_get = entry.mime != REVISIT and not entry.truncated and entry.method in ("", "GET")
    # pywb's shortest form of CDXJ has no status. Only a 200 is taken to be a copy of such a line.
    status = entry.status or "200"
    is_http = entry.url.startswith("http") and entry.url.isprintable() and status.isdecimal()
    if not (is_whole_get and is_http and (digest := normalized(entry.digest))):
        return None
    label = entry.digest if ":" in entry.digest else f"{algorithm_of(digest)}:{entry.digest}"
    date = "{}-{}-{}T{}:{}:{}Z".format(*when.groups())
    original = Original(
        digest, int(status), entry.chunked, None, entry.url, date, "", str(path), None
    )
    return original if label == digest else replace(original, label=label)
