"""`[browser]`: which pages are rendered, and how."""

from typing import Annotated

from archivecrawl.job.config.values import (
    Count,
    Pattern,
    PositiveCount,
    PositiveSeconds,
    Seconds,
    Section,
)


class BrowserConfig(Section):
    """Pages that are also opened in Chromium. It needs the extra `browser`."""

    pages: Annotated[tuple[Pattern, ...], "The URLs of the pages to render."] = ()
    auto: Annotated[
        bool, "Whether to try a few pages of each section, and go on where that finds more."
    ] = False
    trials: Annotated[
        PositiveCount, "`auto` leaves a section after this many pages in a row that add nothing."
    ] = 3
    chromium: Annotated[str, "The browser's program. Left out, it is looked for on PATH."] = ""
    pool: Annotated[PositiveCount, "How many pages each worker renders at once."] = 2
    timeout: Annotated[PositiveSeconds, "The most time for one page."] = 60
    settle: Annotated[Seconds, "A page is complete after this long without a request."] = 0.5
    scrolls: Annotated[Count, "The most screens to scroll down."] = 30
    script: Annotated[str, "A JavaScript file in the job's folder, to run in each page."] = ""
    screenshots: Annotated[bool, "Whether to archive a picture of each page's first screen."] = (
        False
    )
    connections: Annotated[PositiveCount, "How many of a page's requests a host gets at once."] = 4
    delay: Annotated[
        Seconds, "If set, a host gets a page's requests one at a time, this far apart."
    ] = 0
    max_requests: Annotated[PositiveCount, "The most requests that one page may make."] = 1000

    @property
    def is_used(self) -> bool:
        return bool(self.pages or self.auto)
