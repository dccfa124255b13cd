"""The one index of a WACZ: sorted CDXJ in gzipped blocks, and a small index of the blocks.

A replay tool then fetches only the blocks that it needs, however large the archive is. pywb looks
a URL up by the key of the `surt` package, and ReplayWeb.page by a key of its own. Where the two
differ, a capture has a line for each.
"""

import gzip
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import groupby

from archivecrawl.common.overflow import scratch_db
from archivecrawl.common.urls import authority, hostname, resolve, target
from archivecrawl.common.warc.cdxj import IndexEntry, key_of, with_method

_LINES_IN_BLOCK = 1024
#: For an embed with a query, ReplayWeb.page loads only the first seven of the blocks that have keys
#: starting with its path. So such keys are spread over fewer blocks than that, however many.
_BLOCKS_FOR_PATH = 5
_WWW = re.compile(r"^(https?://)www\d*\.")

_SCHEMA = "CREATE TABLE lines (line BLOB, path BLOB)"
# "@" is the character after "?".
_CROWDED_PATHS = """
SELECT path, (
    SELECT count(*) FROM lines WHERE line >= p.path AND line < CAST(p.path || '@' AS BLOB)
) AS count
FROM (SELECT DISTINCT path FROM lines WHERE path NOT NULL) AS p WHERE count > ?
"""


class BlockIndex:
    """Makes the gzipped CDXJ blocks, and the summary that lists them."""

    def __init__(self, name: str) -> None:
        meta = {"format": "cdxj-gzip-1.0", "filename": name}
        #: Complete once `blocks` has been read to its end.
        self.summary = [f"!meta 0 {json.dumps(meta)}\n".encode()]

    def blocks(self, entries: Iterable[IndexEntry]) -> Iterator[bytes]:
        offset = 0
        for batch in _batches(entries, scratch_db(self, _SCHEMA)):
            block = gzip.compress(b"".join(batch), compresslevel=6, mtime=0)
            digest = f"sha256:{sha256(block).hexdigest()}"
            place = json.dumps({"offset": offset, "length": len(block), "digest": digest})
            self.summary.append(b"%s %s\n" % (batch[0].partition(b" {")[0], place.encode()))
            offset += len(block)
            yield block


def _batches(entries: Iterable[IndexEntry], db: sqlite3.Connection) -> Iterator[list[bytes]]:
    """The sorted lines of each block. Those of one key are never parted."""
    db.executemany("INSERT INTO lines VALUES (?, ?)", _rows(entries))
    db.execute("CREATE INDEX sorted ON lines (line)")
    crowded = db.execute(_CROWDED_PATHS, (_LINES_IN_BLOCK * _BLOCKS_FOR_PATH,)).fetchall()
    lines = (line for (line,) in db.execute("SELECT line FROM lines ORDER BY line"))
    batch: list[bytes] = []
    for key, same_key in groupby(lines, key_of):
        if not batch:
            counts = (count for path, count in crowded if path <= key < path + b"@")
            size = max(counts, default=0) // _BLOCKS_FOR_PATH + 1
        batch += same_key
        if len(batch) >= max(size, _LINES_IN_BLOCK):
            yield batch
            batch = []
    if batch:
        yield batch


def _rows(entries: Iterable[IndexEntry]) -> Iterator[tuple[bytes, bytes | None]]:
    """Each line, with its key's path if it has a query and may be an embed."""
    for entry in entries:
        key, rest = entry.line().split(" ", 1)
        own_keys = _replaywebpage_keys(with_method(entry.url, entry.method, entry.request_body))
        if entry.method:
            # ReplayWeb.page escapes a body in its own way, and takes the nearest match among the
            # lines that it has loaded. Those always include the first lines of the path.
            own_keys += [each.partition("?")[0] + "?" for each in own_keys]
        for each in {key, *own_keys}:
            path, has_query, _ = each.encode().partition(b"?")
            may_be_embed = each in own_keys and (entry.method or entry.mime != "text/html")
            yield f"{each} {rest}\n".encode(), path if has_query and may_be_embed else None


def _replaywebpage_keys(url: str) -> list[str]:
    """ReplayWeb.page's key keeps a last slash, escapes and session ids; a query sorts as text."""
    lowered = url.startswith(("http:", "https:")) and resolve(_WWW.sub(r"\1", url).lower())
    if not lowered:
        return []
    path, _, query = target(lowered).partition("?")
    query = query and "?" + "&".join(sorted(query.split("&")))
    if (host := authority(lowered)).startswith("["):
        # In an index with no other hosts, ReplayWeb.page takes the keys for plain URLs.
        return [f"{host}){path}{query}", resolve(url) or lowered]
    name = hostname(lowered)
    return [f"{','.join(reversed(name.split('.')))}{host.removeprefix(name)}){path}{query}"]
