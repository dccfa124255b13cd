"""Checks an earlier crawl's original, before a sound copy is thrown away in its favour."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from archivecrawl.common.errors import JobError
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.warc.blocks import PayloadDigests
from archivecrawl.common.warc.records import is_present, records_at
from archivecrawl.job.archive.uploads import stored_copy
from archivecrawl.job.state.logs import log_time
from archivecrawl.write.dedup.original import Original

#: A longer record is read back in a thread.
LARGE_BYTES = 4_000_000
_MAX_CACHED = 10_000


class OriginalVerifier:
    """Reads originals back from their WARCs, and remembers which are sound or damaged."""

    def __init__(self, warcs: Path, alert: Callable[[str], None]) -> None:
        self._warcs = warcs
        self._alert = alert
        self._since = log_time(time.time())
        self._sound = RecentSet(_MAX_CACHED)
        self._sha256s: dict[str, str] = {}
        self._damaged: set[str] = set()

    def is_damaged(self, original: Original) -> bool:
        return bool(self._damaged) and _key(original) in self._damaged

    def found_damaged(self, original: Original, error: JobError, url: str) -> None:
        """Rules an original out, so that the next copy of its payload is stored whole.

        One that cannot be read because it is only in storage is sound: its copy was verified.
        """
        if stored_copy(self._warcs / original.file):
            return
        self._damaged.add(_key(original))
        self._alert(f"{error}. {url} is fetched and stored anew.")

    async def with_sha256(self, original: Original, size: int, url: str) -> Original:
        """The original with its SHA-256, unless it has none and its record cannot be read."""
        if original.sha256 or self.is_damaged(original):
            return original
        if _key(original) not in self._sha256s and is_present(self._warcs / original.file):
            await self._read_back(original, size, url)
        return replace(original, sha256=self._sha256s.get(_key(original), ""))

    def keep_sha256(self, original: Original, sha256: str) -> None:
        if len(self._sha256s) >= _MAX_CACHED:
            self._sha256s.clear()
        self._sha256s[_key(original)] = sha256

    async def check(self, original: Original, size: int, url: str) -> bool:
        """Whether an original is sound. This crawl's own, and an index's, are not read back."""
        if original.offset is None:
            return True
        is_sound = original.date >= self._since or _key(original) in self._sound
        if is_sound and not _ends_by(self._warcs / original.file, original.offset):
            return True
        return await self._read_back(original, size, url)

    async def _read_back(self, original: Original, size: int, url: str) -> bool:
        if original.offset is None:
            return True
        try:
            if size > LARGE_BYTES:
                sha256 = await asyncio.to_thread(self._read_through, original)
            else:
                sha256 = self._read_through(original)
        except JobError as error:
            self.found_damaged(original, error, url)
            return not self.is_damaged(original)
        self._sound.add(_key(original))
        if not original.sha256:
            self.keep_sha256(original, sha256)
        return True

    def _read_through(self, original: Original) -> str:
        """Returns the payload's SHA-256. gzip's checksum shows any change to the record."""
        path, offset = self._warcs / original.file, original.offset or 0
        with records_at(path, offset) as records:
            record = next(records, None)
            if record and record["WARC-Record-ID"] == original.record_id:
                sha256 = original.sha256 or PayloadDigests(record, ["sha256"]).raw["sha256"].hex()
                record.finish()
                return sha256
        raise JobError(f"{path}, offset {offset}: the record that was here is gone")


def _ends_by(warc: Path, offset: int) -> bool:
    try:
        return warc.stat().st_size <= offset
    except OSError:
        return False  # it is still open, under another name


def _key(original: Original) -> str:
    """Identifies an original, whether it came from a record or from an index line."""
    return f"{original.url} {original.date[:19]} {original.digest}"
