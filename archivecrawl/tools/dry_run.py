"""Measures a crawl without fetching or writing anything."""

import asyncio
import sys

from rich.console import Console
from rich.progress import Progress

from archivecrawl.crawl.browser.installed import find_chromium
from archivecrawl.crawl.patch.logs import read_logs
from archivecrawl.crawl.patch.survey import Survey
from archivecrawl.job.job import Job
from archivecrawl.job.state.logs import column
from archivecrawl.job.state.patches import crawl_and_patches
from archivecrawl.job.state.runs import Run

_SHOWN = 20


def dry_run(job: Job, latest: Run, *, with_browser: bool) -> str:
    """Returns what it found, in words."""
    logged = read_logs(crawl_and_patches(latest))

    async def examine() -> Survey:
        pool = None
        if with_browser:
            from archivecrawl.crawl.browser.pool import Pool  # Playwright may not be installed

            pool = Pool(find_chromium(job), job.config.browser.pool)
        survey, console = Survey(job, pool), Console(stderr=True)
        try:
            with Progress(console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
                task = bar.add_task("Examining pages", total=len(logged.pages))
                await survey.examine(logged, lambda: bar.advance(task))
        finally:
            if pool:
                await pool.close()
        return survey

    survey = asyncio.run(examine())
    wholeness = survey.wholeness
    lines = [
        f"Pages that replay whole: {wholeness}",
        f"Missing requests: {wholeness.missing:,}",
        f"Failed URLs to try again: {len(logged.failures):,}",
    ]
    worst = sorted(survey.gaps.values(), key=lambda gaps: (-len(gaps.missing), gaps.page.url))
    for gaps in worst[:_SHOWN]:
        lack = f"cannot be examined: {gaps.damage}" if gaps.damage else gaps.doubt
        if gaps.missing:
            lack = f"lacks {len(gaps.missing):,}, such as {column(min(gaps.missing)):.200}"
        lines.append(f"  {gaps.page.url} {lack}")
    if len(worst) > _SHOWN:
        lines.append(f"  and {len(worst) - _SHOWN:,} more pages")
    return "\n".join(lines)
