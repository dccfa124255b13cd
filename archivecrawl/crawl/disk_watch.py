"""What a crawl does about a disk that is low: it alerts, or has its uploads make room."""

import math
import time
from collections.abc import Callable
from weakref import WeakKeyDictionary

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.crawl.disk import Disk, Disks
from archivecrawl.items import Capture
from archivecrawl.job.state.status import PAUSED_FOR_ROOM
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.scrapy_internals import downloading
from archivecrawl.write.upload.reserve import keep_reserve, release_reserve
from archivecrawl.write.upload.uploader import Uploader

#: A wait for uploads is routine, and raises no alert until it has lasted this long.
_ROUTINE_SECONDS = 600
#: The room of the last WARC that was removed may take a moment to show.
_SETTLE_SECONDS = 5
_BYTES_PER_CHECK = 200_000


class DiskWatch:
    """Has the crawl paused while a disk is low. The controller calls `check` at each tick."""

    def __init__(
        self, crawler: Crawler, uploader: Uploader | None, set_pause: Callable[..., None]
    ) -> None:
        self._crawler, self._set_pause = crawler, set_pause
        context = CrawlContext.of(crawler)
        self._job, self._alert = context.job, context.control.alert
        folder, run, own = context.job.folder, context.worker.run, context.worker.directory
        parts = folder.warcs, folder.indexes, folder.runs, folder.state, run.path, run.state, own
        # Only a large body's spool file, in the worker's directory, fails without a name.
        self._disks = Disks([folder.path, *parts], unnamed=own)
        #: The uploader, if it removes what it has uploaded.
        self._remover = uploader if uploader and uploader.removes else None
        self.low: Disk | None = None
        self._alerted: Disk | None = None
        #: When the present pause will be worth an alert. 0 after a write that failed.
        self._alert_at = math.inf
        self._has_reserve = False
        self._unchecked_bytes = 0
        #: The sizes of the bodies that are on their way to a WARC.
        self._unwritten: WeakKeyDictionary[Capture, int] = WeakKeyDictionary()
        if self._remover:
            crawler.signals.connect(self._written, signals.attempt_finished)
            crawler.signals.connect(self._downloaded, signals.download_finished)

    def write_failed(self, error: Exception) -> None:
        self._disks.write_failed(error)
        self._alert_at = 0
        self.check()

    def check(self) -> None:
        coming = sum(self._unwritten.values())
        earlier, self.low = self.low, (low := self._disks.lacking_room(self._job, coming))
        if bool(low) != bool(earlier):
            self._set_pause(paused=bool(low))
        if self._remover and low:
            self._make_room()
        elif self._remover and not self._has_reserve:
            keep_reserve(self._job.folder)
            self._has_reserve = True
        now, alerted = time.monotonic(), self._alerted
        self._alert_at = min(self._alert_at, now + self._patience()) if low else math.inf
        if low and now >= self._alert_at and not (alerted and alerted.device == low.device):
            self._alerted = low
            self._alert(f"Low on disk space: {low}. {PAUSED_FOR_ROOM}")
        elif alerted and not low:
            self._alerted = None
            self._alert(f"Going on, with {self._disks.now(alerted)}.")

    def _patience(self) -> int:
        if not self._remover:
            return 0
        is_freeing = self._unwritten or self._remover.is_freeing_room
        return _ROUTINE_SECONDS if is_freeing else _SETTLE_SECONDS

    def _downloaded(self, capture: Capture) -> None:
        """A fast crawl could fill a small disk between two ticks, and would fetch again."""
        self._unwritten[capture] = size = capture.exchange.body.size if capture.exchange else 0
        self._unchecked_bytes += size
        if self._unchecked_bytes >= _BYTES_PER_CHECK:
            self._unchecked_bytes = 0
            self.check()

    def _written(self, capture: Capture) -> None:
        self._unwritten.pop(capture, None)

    def _make_room(self) -> None:
        self._crawler.signals.send_catch_log(signals.room_wanted)
        # Only after a failed write, and once no body in flight can take the room.
        if not self._alert_at and not downloading(self._crawler):
            release_reserve(self._job.folder)
            self._has_reserve = False
