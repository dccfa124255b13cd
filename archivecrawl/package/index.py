"""The one index of a WACZ: sorted CDXJ in gzipped blocks, and a small index of the blocks.

A replay tool then fetches only the blocks that it needs, however large the archive is.
"""

import gzip
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import sha256

_LINES_IN_BLOCK = 1024


class BlockIndex:
    def __init__(self, name: str) -> None:
        meta = {"format": "cdxj-gzip-1.0", "filename": name}
        #: Complete once `blocks` has been read to its end.
        self.summary = [f"!meta 0 {json.dumps(meta)}\n".encode()]

    def blocks(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        # A nameless database sorts on disk, and needs no open file for each index.
        with closing(sqlite3.connect("")) as db:
            db.execute("CREATE TABLE lines (line BLOB)")
            db.executemany("INSERT INTO lines VALUES (?)", zip(lines))
            rows, offset = db.execute("SELECT line FROM lines ORDER BY line"), 0
            while batch := [line for (line,) in rows.fetchmany(_LINES_IN_BLOCK)]:
                block = gzip.compress(b"".join(batch), compresslevel=6, mtime=0)
                digest = f"sha256:{sha256(block).hexdigest()}"
                place = json.dumps({"offset": offset, "length": len(block), "digest": digest})
                self.summary.append(b"%s %s\n" % (batch[0].partition(b" {")[0], place.encode()))
                offset += len(block)
                yield block
