"""Opens a page in the browser from the archive alone, and notes which requests were answered."""

import asyncio
from dataclasses import dataclass, field

from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.installed import find_chromium, operator_script
from archivecrawl.crawl.browser.pool import Pool
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.crawl.browser.tab import Crashed, Hung, RenderResult, Tab
from archivecrawl.items import Exchange
from archivecrawl.job.job import Job


@dataclass
class Replay:
    """One visit to an archived page."""

    result: RenderResult = field(default_factory=RenderResult)
    #: The requests that the archive could answer, each with its status, and those it could not.
    answered: list[tuple[BrowserRequest, int]] = field(default_factory=list)
    unanswered: list[BrowserRequest] = field(default_factory=list)
    #: Why some of its requests may not have been seen.
    doubt: str = ""


class Replayer:
    """Replays a job's pages in browsers of its own."""

    def __init__(self, job: Job, browsers: int) -> None:
        self._job = job
        self._pool = Pool(find_chromium(job), browsers)
        self._script = operator_script(job)

    async def close(self) -> None:
        await self._pool.close()

    async def visit(self, url: str, *, screenshot: bool = False, before: str = "") -> Replay:
        """With the timestamp `before`, the archive answers as it would have until then."""
        replay, folder, config = Replay(), self._job.folder, self._job.config_for(url)

        async def answer(request: BrowserRequest) -> Exchange | None:
            if request.kind == "Media":
                # Nobody is watching, so the media need only be in the index.
                if entry := await asyncio.to_thread(archived.find, folder, request, before=before):
                    replay.answered.append((request, int(entry.status or 200)))
                    return None
            elif held := await asyncio.to_thread(archived.response, folder, request, before=before):
                replay.answered.append((request, held.status))
                return held
            replay.unanswered.append(request)
            return None

        try:
            async with self._pool.browser() as browser:
                tab = Tab(config, answer, self._script)
                replay.result = await tab.visit(browser, url, screenshot=screenshot)
        except (Hung, Crashed):
            replay.doubt = "hangs or crashes the browser"
        if replay.result.requests > config.browser.max_requests:
            replay.doubt = "asks for more than browser.max_requests"
        for departure in set(replay.result.departures):
            await answer(BrowserRequest(departure))
        return replay
