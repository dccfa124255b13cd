"""Finds the pages that redirect to a wall or a notice, where their own content should be."""

from collections import Counter
from collections.abc import Iterator

from archivecrawl.common.stand_ins.kinds import SOFT_404, TEXT, kind_in
from archivecrawl.common.status import REDIRECTS, TEMPORARY_REDIRECTS
from archivecrawl.common.urls import authority
from archivecrawl.common.urls.way_back import has_way_back, quotes_path
from archivecrawl.items import Hop, is_from_seed, is_unconfirmed
from archivecrawl.job.state.logs import CrawlLine

#: Fewer redirects to one page are more likely to be aliases of that page.
_MIN_DIVERTED_URLS = 5
_MAX_TRACKED_URLS = 50_000
_LONGEST_CHAIN = 10


class Diversions:
    """Takes the lines of crawl.log, and gives those of the pages that were diverted.

    A page was diverted if it redirects temporarily to a stand-in, or to the same page as several
    others do. The query may differ among them, as in `/consent?back=/post/1`.
    """

    def __init__(self) -> None:
        #: By URL, the latest lines: of temporary redirects, and of the targets of any redirect.
        self._sources: dict[str, CrawlLine] = {}
        self._targets: dict[str, CrawlLine] = {}
        #: The stand-ins that redirects led to, by the URL where those redirects began.
        self.walls: dict[str, CrawlLine] = {}
        #: The URLs of such stand-ins whose page was captured after all.
        self.passed: set[str] = set()

    def add(self, line: CrawlLine) -> None:
        """Only a URL's last line counts, since a redirect may have led back to the URL."""
        url, is_stand_in = line.url, bool(kind_in(line.annotations))
        self._sources.pop(url, None)
        if url in self.walls and not is_stand_in and line.status in (200, 304):
            self.passed.add(self.walls.pop(url).url)
        if is_unconfirmed(line.hops):
            return
        if line.status in TEMPORARY_REDIRECTS and line.location:
            _keep(self._sources, url, line)
        if line.hops.endswith(Hop.REDIRECT):
            if is_stand_in:
                self.passed.discard(url)
                _keep(self.walls, self._first_url(line), line)
            _keep(self._targets, url, line)

    def __iter__(self) -> Iterator[tuple[CrawlLine, str]]:
        """Each diverted page's line, with the page that it was sent to."""
        sources = self._sources.values()
        exact = Counter(line.location for line in sources)
        alike = Counter(map(self._destination, sources))
        for line in sources:
            page, content = destination = self._destination(line)
            if exact[line.location] >= _MIN_DIVERTED_URLS:
                yield line, line.location
            elif (content and alike[destination] >= _MIN_DIVERTED_URLS) or self._is_walled(line):
                yield line, page

    def _is_walled(self, source: CrawlLine) -> bool:
        """A seed's outcome says so already, and a soft 404 is only a dead link."""
        target = self._targets.get(source.location)
        kind = kind_in(target.annotations) if target else ""
        return kind not in ("", SOFT_404) and not is_from_seed(source.hops)

    def _destination(self, source: CrawlLine) -> tuple[str, str]:
        """The target without its query; and what is known of its content, if it may be a wall."""
        url, target = source.location, self._targets.get(source.location)
        page = url.partition("?")[0]
        if target and target.status in REDIRECTS:
            # A redirector has no content. Its own redirect is judged as any other is.
            return page, ""
        if target and 200 <= target.status < 300:
            if "html" not in target.mime:
                return page, ""
            if has_way_back(url) and quotes_path(url, source.url):
                return page, "way back"
            texts = (word for word in target.annotations.split(",") if word.startswith(TEXT))
            return page, next(texts, target.digest)
        is_elsewhere = authority(url) != authority(source.url)
        leads_back = has_way_back(url) or (is_elsewhere and quotes_path(url, source.url))
        return page, "way back" if leads_back else ""

    def _first_url(self, target: CrawlLine) -> str:
        url = target.via
        for _ in range(_LONGEST_CHAIN):
            step = self._targets.get(url)
            if not step or step.status not in REDIRECTS or step.via == target.url:
                break
            url = step.via
        return url


def _keep(lines: dict[str, CrawlLine], url: str, line: CrawlLine) -> None:
    if url in lines or len(lines) < _MAX_TRACKED_URLS:
        lines[url] = line
