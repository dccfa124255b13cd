"""The console's shared state, and its background polling."""

import asyncio
import logging
import time
from pathlib import Path

from aiohttp import web

from archivecrawl.tools.console.engine.job_actions import look_after
from archivecrawl.tools.console.jobs import Jobs
from archivecrawl.tools.console.page_lists import PageLists
from archivecrawl.tools.console.rates import Rates
from archivecrawl.tools.console.schedule import JobScheduler

logger = logging.getLogger(__name__)


class ConsoleState:
    """The jobs, their scheduler, their recent rates and their lists of pages."""

    def __init__(self, directory: Path) -> None:
        self.jobs = Jobs(directory)
        self.scheduler = JobScheduler(directory)
        self.rates = Rates()
        self.page_lists = PageLists()

    async def poll_jobs(self) -> None:
        while True:
            began = time.monotonic()
            try:
                await asyncio.to_thread(self._poll_once)
            except Exception:
                logger.exception("Looking after the jobs failed")
            # Sleep longer after a slow poll, to leave the processor to the crawls.
            await asyncio.sleep(min(max(1, 20 * (time.monotonic() - began)), 10))

    def _poll_once(self) -> None:
        jobs = self.jobs.statuses()
        self.rates.sample(jobs)
        self.scheduler.start_due(jobs, time.time())
        for job, status in jobs:
            look_after(job, status)


CONSOLE = web.AppKey("console", ConsoleState)
