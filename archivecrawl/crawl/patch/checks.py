"""Makes QA's record of each page that the survey opens, and saves the records with the crawl."""

import asyncio
import time
from collections.abc import Iterable
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING

from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.crawl.patch import likeness
from archivecrawl.items import Entry, is_from_seed
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.qa import Difference, PageCheck, QaResults, screenshots_folder, write_qa
from archivecrawl.job.state.runs import Run

if TYPE_CHECKING:
    from archivecrawl.crawl.patch.replayer import Replay, Replayer


class PageChecks:
    """The records of some of a crawl's pages."""

    def __init__(self, crawl: Run, pages: Iterable[PageCheck]) -> None:
        """`pages` names the pages to check. Each record stands until its page is checked."""
        self.pages = {page.url: page for page in pages}
        self._crawl = crawl
        self._storing = Lock()

    async def add(
        self, page: Entry, missing: Iterable[str], replay: "Replay", replayer: "Replayer"
    ) -> None:
        result = replay.result
        check = PageCheck(
            url=page.url,
            title=result.title,
            seed=is_from_seed(page.hops),
            missing=sorted(set(missing)),
            broken=sorted({request.url for request, status in replay.answered if status >= 400}),
            script_errors=result.page_errors,
            doubt=replay.doubt,
            loaded=_loaded(replay),
        )
        if result.screenshot:
            check.screenshot = await asyncio.to_thread(self._store, result.screenshot)
            is_blank = await asyncio.to_thread(likeness.is_blank, result.screenshot, result.text)
            # A page that only leads to another is meant to be blank.
            check.blank = is_blank and not result.departures
            check.previous = await self._difference(check, replay, replayer)
        self.pages[page.url] = check

    def save(self, as_of: Run, total_pages: int) -> None:
        pages = sorted(self.pages.values(), key=PageCheck.order)
        results = QaResults(
            run=self._crawl.id,
            as_of=as_of.id,
            made=round(time.time(), 3),
            total_pages=total_pages,
            pages=pages,
        )
        write_qa(self._crawl, results)

    async def _difference(
        self, check: PageCheck, now: "Replay", replayer: "Replayer"
    ) -> Difference | None:
        folder, began = self._crawl.folder, self._crawl.id
        page = BrowserRequest(check.url)
        if not (earlier := await asyncio.to_thread(archived.find, folder, page, before=began)):
            return None
        if await asyncio.to_thread(all, (self._is_unchanged(r) for r, _ in now.answered)):
            return Difference(earlier.timestamp, screenshot=check.screenshot)
        before = await replayer.visit(check.url, screenshot=True, before=began)
        then, check.loaded = before.result, _loaded(now, before)
        if not then.screenshot:
            return Difference(earlier.timestamp, text=1, picture=1)
        pictures = then.screenshot, now.result.screenshot
        return Difference(
            earlier.timestamp,
            text=likeness.text_change(then.text, now.result.text),
            picture=await asyncio.to_thread(likeness.picture_change, *pictures),
            screenshot=await asyncio.to_thread(self._store, then.screenshot),
        )

    def _is_unchanged(self, request: BrowserRequest) -> bool:
        """Whether a request had the same payload before the crawl."""
        now = archived.find(self._crawl.folder, request)
        then = archived.find(self._crawl.folder, request, before=self._crawl.id)
        return bool(now and then and (now.digest, now.status) == (then.digest, then.status))

    def _store(self, png: bytes) -> str:
        """Names a screenshot by its content, so that an interrupted check spoils no earlier one."""
        path = screenshots_folder(self._crawl) / f"{sha256(png).hexdigest()[:24]}.png"
        path.parent.mkdir(exist_ok=True)
        with self._storing, atomic_write(path, durable=False) as file:
            file.write(png)
        return str(path.relative_to(self._crawl.folder.path))


def _loaded(*replays: "Replay") -> list[str]:
    return sorted({request.url for replay in replays for request, _ in replay.answered})
