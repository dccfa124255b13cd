"""Finds what pages lack, from the archive alone."""

import asyncio
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import seen_key
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.crawl.patch.checks import PageChecks
from archivecrawl.crawl.patch.logs import Logged
from archivecrawl.crawl.patch.referrers import outlinks
from archivecrawl.items import Entry, Hop, Link
from archivecrawl.job.archive.captures import warc_time
from archivecrawl.job.archive.takedowns import takedowns_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.state.patches import ReplayCoverage
from archivecrawl.job.state.qa import PageCheck

#: Frames may hold frames without end.
_MAX_DEPTH = 6
_FOLLOWED = (Hop.EMBED, Hop.REDIRECT)


def only_pages(logged: Logged, urls: Container[str]) -> Logged:
    """Narrows a patch to some pages, and to what they lack."""
    return logged._replace(pages=[page for page in logged.pages if page.url in urls], failures=[])


def _is_from(run: str, entry: IndexEntry | None) -> bool:
    """Whether a capture is the latest run's, given that run's id."""
    return bool(run and entry and warc_time(entry.filename) >= run)


class Embeds:
    """Finds a page's missing embeds. It caches its look-ups, so it is good for one survey only."""

    def __init__(self, folder: JobFolder, without: str = "") -> None:
        """What the run `without` has captured counts as missing."""
        self._folder = folder
        self._without = without
        self._needs = lru_cache(maxsize=20_000)(self._read_needs)

    def missing(self, page: Entry) -> Iterator[Entry]:
        """The page's missing embeds, and those of its stylesheets and frames."""
        seen, level = {page.url}, [page]
        for _ in range(_MAX_DEPTH):
            parents, level = level, []
            for parent in parents:
                if (links := self._needs(parent.url)) is None:
                    yield parent
                for link in links or ():
                    if link.url not in seen:
                        seen.add(link.url)
                        level.append(parent.follow(link))

    def _read_needs(self, url: str) -> list[Link] | None:
        """The links that a URL needs in order to be shown. None if the URL itself is missing."""
        entry = archived.find(self._folder, BrowserRequest(url))
        if entry is None or _is_from(self._without, entry):
            return None
        # No one sees the error page of an embed.
        links = outlinks(self._folder, entry) if int(entry.status or 200) < 400 else ()
        return [link for link in links if link.hop in _FOLLOWED]


@dataclass
class Gaps:
    """What one page lacks."""

    page: Entry
    #: What the extractors found, and the keys of what the browser asked for.
    embeds: list[Entry]
    requests: set[str] = field(default_factory=set)
    #: Why it cannot be vouched for, even if nothing is known to be missing.
    doubt: str = ""
    #: Why it cannot be examined at all: a record is damaged or gone.
    damage: str = ""

    @property
    def missing(self) -> set[str]:
        return self.requests | {entry.key for entry in self.embeds}


class Survey:
    """Examines a crawl's pages, in a browser if it has one, and counts how many are whole.

    `patch` and `qa` both use it. The pages that `checks` names also get QA's record.
    """

    def __init__(self, job: Job, checks: PageChecks | None, *, with_browser: bool) -> None:
        #: By URL, the pages that are not whole.
        self.gaps: dict[str, Gaps] = {}
        self._whole: set[str] = set()
        #: By key, what those pages lack.
        self._lacking: dict[str, BrowserRequest] = {}
        self._left_alone: set[str] = set()
        #: By page, the keys of what it needs and only the patch has captured.
        self._gained: dict[str, set[str]] = {}
        self._job = job
        self._checks = checks
        # A page spends about half of its time waiting to see whether it asks for more.
        self._at_once = 2 * job.config.browser.pool
        self._replayer = None
        if with_browser:
            from archivecrawl.crawl.patch.replayer import Replayer  # needs Playwright

            self._replayer = Replayer(job, self._at_once)

    async def aclose(self) -> None:
        if self._replayer:
            await self._replayer.close()

    @property
    def coverage(self) -> ReplayCoverage:
        missing = {key for gaps in self.gaps.values() for key in gaps.missing}
        return ReplayCoverage(len(self._whole) + len(self.gaps), len(self._whole), len(missing))

    def coverage_before(self, pages: list[Entry]) -> ReplayCoverage:
        """The coverage that the pages had before the run that `examine` was given as `patch`."""
        urls = {page.url for page in pages}
        lacks = [(url, gaps.missing) for url, gaps in self.gaps.items() if url in urls]
        lacks += [(url, keys) for url, keys in self._gained.items() if url in urls and keys]
        missing = {key for _, keys in lacks for key in keys}
        return ReplayCoverage(len(urls), len(urls) - len(dict(lacks)), len(missing))

    async def examine(
        self, logged: Logged, each: Callable[[], None] | None = None, *, patch: str = ""
    ) -> None:
        """Examines the pages, except those that were whole or have gained nothing since.

        Given the id of a patch that has already fetched something, it notes what that has added.
        """
        embeds, embeds_before = Embeds(self._job.folder), Embeds(self._job.folder, patch)
        self._left_alone = logged.left_alone
        settled = self._whole | await asyncio.to_thread(self._unchanged)
        waiting = (page for page in logged.pages if page.url not in settled)

        async def work() -> None:
            for page in waiting:
                answered = await self._examine(page, embeds)
                if patch and answered is not None:
                    await asyncio.to_thread(self._note_gains, page, answered, embeds_before, patch)
                if each:
                    each()

        workers = [asyncio.create_task(work()) for _ in range(self._at_once)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)

    def _unchanged(self) -> set[str]:
        folder, requests = self._job.folder, self._lacking.items()
        wanted = (
            (key, request) for key, request in requests if not self._is_left_alone(request.url)
        )
        self._lacking = {
            key: request for key, request in wanted if not archived.find(folder, request)
        }
        lacking = self._lacking.keys()
        return {url for url, gaps in self.gaps.items() if gaps.missing and gaps.missing <= lacking}

    def _is_left_alone(self, url: str) -> bool:
        return seen_key(url) in self._left_alone or url in takedowns_of(self._job.folder).withheld

    def _note_gains(
        self, page: Entry, answered: list[BrowserRequest], before: Embeds, patch: str
    ) -> None:
        folder = self._job.folder
        gained = {each.key for each in before.missing(page) if not self._is_left_alone(each.url)}
        gained |= {each.key for each in answered if _is_from(patch, archived.find(folder, each))}
        self._gained[page.url] = gained

    async def _examine(self, page: Entry, embeds: Embeds) -> list[BrowserRequest] | None:
        """Gives the page's requests that the archive answered, or None if it cannot be read."""
        answered = []
        checks = self._checks if self._checks and page.url in self._checks.pages else None
        try:
            missing = (each for each in embeds.missing(page) if not self._is_left_alone(each.url))
            gaps = Gaps(page, await asyncio.to_thread(list, missing))
        except JobError as error:
            self.gaps[page.url] = Gaps(page, [], damage=str(error))
            if checks:
                checks.pages[page.url] = PageCheck(url=page.url, doubt=f"cannot be read: {error}")
            return None
        lacking = {embed.key: BrowserRequest(embed.url) for embed in gaps.embeds}
        if self._replayer:
            replay = await self._replayer.visit(page.url, screenshot=bool(checks))
            asked = {r.key: r for r in replay.unanswered if not self._is_left_alone(r.url)}
            gaps.requests, gaps.doubt, lacking = set(asked), replay.doubt, lacking | asked
            answered = [request for request, _ in replay.answered]
            if checks:
                await checks.add(page, (r.url for r in lacking.values()), replay, self._replayer)
        self._lacking |= lacking
        if gaps.missing or gaps.doubt:
            self.gaps[page.url] = gaps
        else:
            self.gaps.pop(page.url, None)
            self._whole.add(page.url)
        return answered
