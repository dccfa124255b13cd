"""Drives a patch run: survey, fetch what is lacking, and survey again until nothing is new."""

import asyncio
import logging
from contextlib import aclosing
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response

from archivecrawl import signals
from archivecrawl.common.errors import JobError
from archivecrawl.common.status import TEMPORARY_REDIRECTS
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.policy import render_of
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.crawl.patch.checks import PageChecks
from archivecrawl.crawl.patch.logs import Logged, deserves_retry, read_logs
from archivecrawl.crawl.patch.referrers import import_map_above, restore_contexts
from archivecrawl.crawl.patch.survey import Survey, only_pages
from archivecrawl.frontier.scheduler import frontier_of
from archivecrawl.items import RETRIED, AttemptAborted, Disposition, Entry, Hop, Status, capture_of
from archivecrawl.job.archive.uploads import only_in_storage, where_stored
from archivecrawl.job.state.patches import crawl_and_patches, read_patch_state, write_patch_state
from archivecrawl.job.state.qa import read_qa
from archivecrawl.job.state.runs import Run
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext

if TYPE_CHECKING:
    from archivecrawl.crawl.browser.renderer import Renderer

logger = logging.getLogger(__name__)

#: A page that puts the time or a random number into its URLs has something new every time.
_MAX_ROUNDS = 3
#: So many pages are examined and repaired ahead of the others.
_PILOT_PAGES = 4


class Patcher(Component):
    """Queues what the survey finds missing. As a middleware, it skips what the archive has."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._context = CrawlContext.of(crawler)
        patch_state = read_patch_state(self._context.worker.run)
        assert patch_state
        self._patch_state = patch_state
        self._tried: set[str] = set()
        self._import_map_above = lru_cache(256)(partial(import_map_above, self._context.job))
        self._total_pages = 0
        self._idle = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._went_idle, scrapy_signals.spider_idle)
        crawler.signals.connect(self._stop, signals.stopping)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture and capture.from_frontier and self._is_needless(capture.entry):
            capture.disposition = Disposition.SKIPPED
            raise AttemptAborted(Status.NOT_ATTEMPTED)

    async def process_response(self, request: Request, response: Response) -> Response:
        """Gives a script its page's import map, by which its imports are about to be resolved."""
        capture = capture_of(request)
        is_script = capture and capture.from_frontier and "script" in capture.mime
        if capture and is_script and capture.via and not capture.entry.import_map:
            capture.entry.import_map = await asyncio.to_thread(self._import_map_above, capture.via)
        return response

    def _is_needless(self, entry: Entry) -> bool:
        if entry.is_prerequisite:
            return False
        if entry.is_render:
            # Every page of a site may lack the same script, or a counter that robots.txt forbids.
            gaps = self._survey.gaps.get(entry.via)
            return bool(gaps and self._renderer and self._renderer.has_tried(gaps.requests))
        if entry.hint == RETRIED:
            return False
        if entry.hops.endswith(("L", "M", "S", "X")) and not self._patch_state.follows_links:
            return True
        held = archived.find(
            self._context.job.folder, BrowserRequest(entry.url), self._patch_state.of
        )
        status = int(held.status or 200) if held else 0
        is_bounce = status in TEMPORARY_REDIRECTS and entry.hops.endswith(Hop.REDIRECT)
        return bool(held) and not (is_bounce or deserves_retry(status, entry.hops))

    def _opened(self) -> None:
        self._task = asyncio.create_task(self._run())

    def _went_idle(self) -> None:
        if self._task and not self._task.done():
            self._idle.set()
            raise DontCloseSpider

    def _stop(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    async def _closed(self) -> None:
        """Waits for the survey's browsers to end."""
        if self._task:
            self._stop()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        try:
            async with aclosing(self._survey):
                await self._patch()
        except (JobError, OSError) as error:
            self._context.control.fail(str(error))
        except Exception as error:
            logger.exception("The patch failed")
            self._context.control.fail(f"The patch failed: {error!r}")

    async def _patch(self) -> None:
        run, patch_state, survey = self._context.worker.run, self._patch_state, self._survey
        logged = await self._logged()
        if stored := only_in_storage(run.folder):
            where = where_stored(run.folder, stored.values())
            self._context.control.alert(f"No page is examined, and only failures retried. {where}")
            self._queue_lacks(logged.failures, visit=0)
            return
        if not patch_state.before:
            pages = logged.pages
            # Most pages lack the same few files. With those fetched first, each is opened once.
            if has_pilot := len(pages) > 2 * _PILOT_PAGES:
                pilot = pages[:: len(pages) // _PILOT_PAGES]
                await survey.examine(logged._replace(pages=pilot))
                if self._queue_lacks([], visit=1):
                    logged = await self._logged()
            await survey.examine(logged, patch=run.id if has_pilot else "")
            patch_state.before = survey.coverage_before(pages)
        else:
            await survey.examine(logged)
            patch_state.after = survey.coverage
        write_patch_state(run, patch_state)
        while patch_state.rounds < _MAX_ROUNDS and self._queue_lacks(
            logged.failures, -patch_state.rounds
        ):
            patch_state.rounds += 1
            await survey.examine(logged := await self._logged())
            patch_state.after = survey.coverage
            write_patch_state(run, patch_state)
        patch_state.after = survey.coverage
        write_patch_state(run, patch_state)
        if self._checks and self._renderer:
            self._checks.save(run, self._total_pages)
        if causes := [gaps.damage for gaps in survey.gaps.values() if gaps.damage]:
            self._context.control.alert(
                f"Pages that could not be examined: {len(causes):,}. {causes[0]}"
            )

    def _queue_lacks(self, failures: list[Entry], visit: int) -> bool:
        """Queues what has not been tried yet, and says if there was any."""
        tried = self._tried
        new = [gaps for gaps in self._survey.gaps.values() if not gaps.missing <= tried]
        entries = [embed for gaps in new for embed in gaps.embeds]
        entries += [_marked(failure) for failure in failures if failure.key not in tried]
        asking = [gaps.page for gaps in new if not gaps.requests <= tried]
        entries += [render_of(page, "patch", visit) for page in asking]
        tried.update(*(gaps.missing for gaps in new), (entry.key for entry in entries))
        if entries:
            frontier_of(self._crawler).add(entries)
        return bool(entries)

    async def _logged(self) -> Logged:
        """Waits until the queue is empty, and reads the logs for what this patch is to repair."""
        self._idle.clear()
        await self._idle.wait()
        await self._context.store.checkpoints.commit()
        logged = await asyncio.to_thread(read_logs, crawl_and_patches(self._context.worker.run))
        untried = [failure for failure in logged.failures if failure.key not in self._tried]
        await asyncio.to_thread(restore_contexts, self._context.job.folder, untried)
        self._total_pages = len(logged.pages)
        if self._patch_state.only_qa and self._checks:
            return only_pages(logged, self._checks.pages)
        return logged

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self._context.job, self._checks, with_browser=self._patch_state.with_browser)

    @cached_property
    def _checks(self) -> PageChecks | None:
        """The crawl's QA, if it has had one. The patch brings its records up to date."""
        crawl = Run(self._context.job.folder, self._patch_state.of)
        return PageChecks(crawl, results.pages) if (results := read_qa(crawl)) else None

    @cached_property
    def _renderer(self) -> "Renderer | None":
        if not self._patch_state.with_browser:
            return None
        from archivecrawl.crawl.browser.renderer import Renderer  # Playwright may not be installed

        renderer = self._crawler.get_item_pipeline(Renderer)
        assert renderer
        return renderer


def _marked(failure: Entry) -> Entry:
    failure.hint = RETRIED
    return failure
