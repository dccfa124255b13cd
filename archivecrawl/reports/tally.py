"""Counts what a run's logs and queues say, a line at a time."""

from collections import Counter
from operator import add, attrgetter

from archivecrawl.frontier.queues import QueueView
from archivecrawl.frontier.store import NEVER
from archivecrawl.items import Entry
from archivecrawl.items.entry import RENDER
from archivecrawl.items.status import DISREGARDED
from archivecrawl.reports.causes import Cause, cause_of, cause_of_rejection, is_embed, is_guess
from archivecrawl.reports.diversions import Diversions
from archivecrawl.reports.groups import Groups
from archivecrawl.reports.model import Counts, Example, HostRow, MimeRow, SourceRow
from archivecrawl.reports.overflow import Shelf
from archivecrawl.reports.seeds import Seeds
from archivecrawl.reports.timeline import Timeline
from archivecrawl.state.logs import CrawlLine, ScopeLine, column
from archivecrawl.urls.parts import authority

#: Servers can make up any number of types.
_MIME_TYPES = 1000
#: Past this many, an embed counts as missing each time that it is logged so.
_EMBEDS_WATCHED = 50_000

_OVER_BUDGET = Cause("budget", "over budget")
_QUEUED = Cause("queued", "still queued")
_ERRORS = ("error", "failure")
_PROBLEMS = (*_ERRORS, "incomplete")
#: The count that each kind of cause adds to.
_COUNTS = {
    "error": "http_errors",
    "incomplete": "incomplete",
    "robots": "robots",
    "scope": "out_of_scope",
    "trap": "traps",
}


class Tally:
    """Takes the rejected links, then the finished URLs, then the queues; and is then closed."""

    def __init__(self, seeds: Seeds) -> None:
        self.seeds = seeds
        self.hosts = Shelf(HostRow)
        self.mimetypes: dict[str, MimeRow] = {}
        self.statuses: Counter[int] = Counter()
        self.sources = Shelf(SourceRow)
        self.missing_embeds, self.problems, self.kept_out = Groups(), Groups(), Groups()
        self.timeline = Timeline()
        self._diversions = Diversions()
        self.rendered = self.failed_renders = 0
        #: Missing so far. Another page may yet have one fetched, or its host may relent.
        self._embeds: dict[str, tuple[str, Cause, Example]] = {}

    def rejected(self, line: ScopeLine) -> None:
        cause = cause_of_rejection(line.rule)
        self._note(self._row(_host(line.url)), cause, line)
        if line.hops and not line.hops.strip("R"):
            self.seeds.rejected(line, cause)

    def finished(self, line: CrawlLine) -> None:
        url, status = line.url, line.status
        if url.startswith(RENDER):
            self._render_finished(line)
            return
        host = self._row(_host(url))
        self.statuses[status] += 1
        if status > 0:
            self._answered(line, host)
        elif status in DISREGARDED:
            host.disregarded += 1
        else:
            host.failed += 1
        # A prerequisite that fails shows in the lines of the URLs that needed it.
        if line.hops.endswith("P"):
            if url in self.seeds:  # a robots.txt, fetched before its turn as a seed
                self.seeds.finished(line, cause_of(line))
            self.timeline.add(line, is_error=False)
            return
        cause = cause_of(line) if line.annotations or not 0 < status < 300 else None
        self._diversions.add(line)
        if line.seed and (not line.hops.strip("R") or url in self.seeds):
            self.seeds.finished(line, cause)
        if cause and cause.kind in _ERRORS and is_guess(line.hops):
            cause = None
        host.ok += 200 <= status < 300 or (status == 304 and not cause)
        self.timeline.add(line, is_error=cause is not None and cause.kind in _ERRORS)
        if cause:
            self._note(host, cause, line)
        else:
            self._embeds.pop(url, None)

    def queue(self, queue: QueueView) -> None:
        host = self._row(column(queue.host))
        host.remaining, host.over_budget = queue.queued, queue.over_budget

    def queued(self, entry: Entry) -> None:
        # One with a history has been fetched, and only waits for its next visit.
        is_missing = is_embed(entry.hops) and not entry.history
        cause = _OVER_BUDGET if entry.due >= NEVER else _QUEUED
        if is_missing or cause is _OVER_BUDGET:
            host = self._row(column(entry.host))
            example = Example(column(entry.url), entry.via and column(entry.via))
            if cause is _OVER_BUDGET:
                self.kept_out.add(host.host, cause, example)
            if is_missing:
                self._miss(host, cause, example)

    def close(self) -> Counts:
        """Returns the totals."""
        for host, cause, example in self._embeds.values():
            self._count_missing(self._row(host), cause, example)
        for line in self._diversions:
            cause = Cause("diverted", f"sent for the time being to {line.location:.200}")
            self.problems.add(_host(line.url), cause, Example(line.url, line.via))
        names = Counts.__struct_fields__
        sums = [0] * len(names)
        for counts in map(attrgetter(*names), self.hosts):
            sums = list(map(add, sums, counts))
        return Counts(**dict(zip(names, sums, strict=True)))

    def _row(self, host: str) -> HostRow:
        return self.hosts.get(host) or self.hosts.put(host, HostRow(host=host))

    def _render_finished(self, line: CrawlLine) -> None:
        """It is no URL of the site's: its page has a line of its own."""
        self.rendered += line.status not in DISREGARDED
        if (cause := cause_of(line)) and cause.kind in _PROBLEMS:
            reason = f"not rendered: {cause.reason}"
        elif ",dropped:" in line.annotations:
            reason = "some of its requests were never sent"
        else:
            return
        self.failed_renders += 1
        self.problems.add(_host(line.via), Cause("render", reason), Example(line.via, ""))

    def _answered(self, line: CrawlLine, host: HostRow) -> None:
        size, name = line.size, line.mime
        host.urls += 1
        host.bytes += size
        if "duplicate:" in line.annotations:
            if "duplicate:server-not-modified" in line.annotations:
                host.not_modified_urls += 1
                host.not_modified_bytes += size
            else:
                host.duplicate_urls += 1
                host.duplicate_bytes += size
        if (mime := self.mimetypes.get(name)) is None:
            name = name if len(self.mimetypes) < _MIME_TYPES else "other"
            mime = self.mimetypes.setdefault(name, MimeRow(name))
        mime.urls += 1
        mime.bytes += size
        if line.seed:
            key = f"{line.seed} {host.host}"
            if source := self.sources.get(key):
                source.urls += 1
            else:
                self.sources.put(key, SourceRow(line.seed, host.host, 1))

    def _note(self, host: HostRow, cause: Cause, line: CrawlLine | ScopeLine) -> None:
        example = Example(line.url, line.via)
        if count := _COUNTS.get(cause.kind):
            setattr(host, count, getattr(host, count) + 1)
        groups = self.problems if cause.kind in _PROBLEMS else self.kept_out
        groups.add(host.host, cause, example)
        if is_embed(line.hops) or line.url in self._embeds:
            self._miss(host, cause, example)

    def _miss(self, host: HostRow, cause: Cause, example: Example) -> None:
        if len(self._embeds) < _EMBEDS_WATCHED or example.url in self._embeds:
            self._embeds[example.url] = host.host, cause, example
        else:
            self._count_missing(host, cause, example)

    def _count_missing(self, host: HostRow, cause: Cause, example: Example) -> None:
        host.missing_embeds += 1
        self.missing_embeds.add(host.host, cause, example)


def _host(url: str) -> str:
    """For a URL without one, such as `dns:example.is`, the scheme stands in."""
    scheme, _, rest = url.partition(":")
    return (rest.startswith("//") and authority(url)) or f"{scheme}:"
