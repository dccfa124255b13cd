"""Reads an earlier crawl's original back, before a sound copy is thrown away in its favour."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from archivecrawl.errors import JobError
from archivecrawl.reading.records import records_at
from archivecrawl.recent import RecentSet
from archivecrawl.state.logs import log_time
from archivecrawl.write.dedup.original import Original

#: A longer record is read back in a thread.
LARGE = 4_000_000


class Trust:
    def __init__(self, warcs: Path, alert: Callable[[str], None]) -> None:
        self._warcs = warcs
        self._alert = alert
        self._since = log_time(time.time())
        self._sound = RecentSet(10_000)
        self._damaged: set[str] = set()

    def is_damaged(self, original: Original) -> bool:
        return bool(self._damaged) and _key(original) in self._damaged

    def found_damaged(self, original: Original, error: JobError, url: str) -> None:
        """The next copy of its payload is stored whole."""
        self._damaged.add(_key(original))
        self._alert(f"{error}. {url} is fetched and stored anew.")

    async def check(self, original: Original, size: int, url: str) -> bool:
        """One that is known only from an index is taken on trust, as is one of this crawl's."""
        if original.offset is None:
            return True
        is_vouched_for = original.date >= self._since or _key(original) in self._sound
        if is_vouched_for and not _ends_by(self._warcs / original.file, original.offset):
            return True
        try:
            if size > LARGE:
                await asyncio.to_thread(self._read_through, original)
            else:
                self._read_through(original)
        except JobError as error:
            self.found_damaged(original, error, url)
            return False
        self._sound.add(_key(original))
        return True

    def _read_through(self, original: Original) -> None:
        """gzip's checksum shows any change."""
        path, offset = self._warcs / original.file, original.offset or 0
        with records_at(path, offset) as records:
            for record in records:
                record.finish()
                # A file that was compressed whole gives all of its records the same offset.
                if record["WARC-Record-ID"] == original.record_id or not record.length:
                    return
                break
        raise JobError(f"{path}, offset {offset}: the record that was here is gone")


def _ends_by(warc: Path, offset: int) -> bool:
    try:
        return warc.stat().st_size <= offset
    except OSError:
        return False  # it is still open, under another name


def _key(original: Original) -> str:
    """The same for a record and for its line in an index."""
    return f"{original.url} {original.date[:19]} {original.digest}"
