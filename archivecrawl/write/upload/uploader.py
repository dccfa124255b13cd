"""Uploads a crawl's WARCs as they are finished, in a thread."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from scrapy.crawler import Crawler

from archivecrawl.job.archive.manifest import manifest_version
from archivecrawl.job.archive.uploads import backlog
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.worker_slot import SUPERVISED
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.upload.reserve import release_reserve
from archivecrawl.write.upload.transfers import Refused, Transfers, cause_of

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_FIRST_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 30.0
#: How long a crawl that is told to stop still waits for its uploads.
_AFTER_A_STOP_SECONDS = 20


class Uploader:
    """Follows the manifest, and waits out an outage. The controller starts and finishes it."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._control, self._folder = context.control, context.job.folder
        config, worker = context.job.config.upload, context.worker
        self._transfers = Transfers(self._folder, config.to, self._alert, worker.name)
        self._url = self._transfers.destination.url
        self._removes_at_end = config.remove_local
        # A patch reads the WARCs until it ends.
        self.removes = config.remove_local and not worker.run.is_patch
        self._refused: set[str] = set()
        self._is_failing = False
        #: Exists during an outage.
        self._outage = self._folder.state / "outage"
        self._launched = min(worker.launched, time.time())
        self._is_supervised = crawler.settings.getbool(SUPERVISED)
        self._ending = Event()
        # A daemon, so that a destination that hangs cannot keep a stopped crawl from exiting.
        self._thread = Thread(target=self._work, name="upload", daemon=True)

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread.start()

    @property
    def is_freeing_room(self) -> bool:
        """Whether there are local WARCs that will be removed without the operator's help."""
        names = (path.name for path in self._folder.warcs.glob("*.warc.gz*"))
        return self.removes and not self._is_failing and any(n not in self._refused for n in names)

    async def finish(self, is_stopped: Callable[[], bool]) -> None:
        """Uploads what is left, and says how to catch up if that fails."""
        self._ending.set()
        deadline = math.inf
        while self._thread.is_alive() and time.monotonic() < deadline:
            if is_stopped():
                deadline = min(deadline, time.monotonic() + _AFTER_A_STOP_SECONDS)
            await asyncio.sleep(0.02)
        await asyncio.sleep(0)  # for the thread's last alerts
        release_reserve(self._folder)
        if not self._is_supervised and (left := backlog(self._folder, self._url)):
            logger.warning("%s", left)

    def _work(self) -> None:
        done_for, retry_in = None, _FIRST_RETRY_SECONDS
        while True:
            is_last, wait = self._ending.is_set(), _POLL_SECONDS
            try:
                if (version := manifest_version(self._folder)) != done_for or is_last:
                    self._upload_waiting(remove=self._removes_at_end if is_last else self.removes)
                    done_for, retry_in = version, _FIRST_RETRY_SECONDS
            except Exception as error:
                self._failed(error)
                wait, retry_in = retry_in, min(retry_in * 2, _MAX_RETRY_SECONDS)
            if is_last:
                return
            self._ending.wait(wait)

    def _upload_waiting(self, *, remove: bool) -> None:
        for name in self._transfers.waiting(remove=remove):
            if name not in self._refused:
                try:
                    self._transfers.upload(name, remove=remove)
                except Refused as error:
                    self._refused.add(name)
                    self._alert(str(error))
                self._succeeded()
        self._succeeded()

    def _failed(self, error: Exception) -> None:
        was_failing, self._is_failing = self._is_failing, True
        if not was_failing and self._is_first_to_fail():
            self._alert(
                f"Cannot upload to {self._url}: {cause_of(error)}. The WARCs are kept here."
            )

    def _is_first_to_fail(self) -> bool:
        """Whether no other worker has told of this outage. An earlier crawl's word is no matter."""
        with suppress(OSError), file_lock(self._outage.with_suffix(".lock")):
            if self._outage.exists() and self._outage.stat().st_mtime >= self._launched:
                return False
            self._outage.touch()
        return True

    def _succeeded(self) -> None:
        was_failing, self._is_failing = self._is_failing, False
        with suppress(OSError):
            self._outage.unlink()
            if was_failing:
                # One outage is one alert, so its end is only logged.
                logger.warning("Uploading to %s again.", self._url)

    def _alert(self, message: str) -> None:
        with suppress(RuntimeError):  # the crawl has ended without waiting for this thread
            self._loop.call_soon_threadsafe(self._control.alert, message)
