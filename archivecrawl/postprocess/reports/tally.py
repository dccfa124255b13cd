"""Counts what a run's logs and queues say, a line at a time."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from operator import add, attrgetter

from msgspec import Struct

from archivecrawl.common.overflow import SpillingDict, listed
from archivecrawl.common.stand_ins.kinds import KINDS, NOT_THE_SITE
from archivecrawl.common.status import DISREGARDED, PROBE, Status
from archivecrawl.common.urls.parts import authority
from archivecrawl.frontier.queue_view import QueueView, over_budget_reason
from archivecrawl.frontier.stores.protocol import NEVER
from archivecrawl.items import RENDER, Entry, is_embed, is_from_seed, is_unconfirmed
from archivecrawl.job.state.logs import LEFT, CrawlLine, ScopeLine, column
from archivecrawl.postprocess.reports.causes import (
    NOT_MODIFIED,
    Cause,
    cause_of,
    cause_of_rejection,
    certificate_fault,
)
from archivecrawl.postprocess.reports.diversions import Diversions
from archivecrawl.postprocess.reports.found_hosts import FoundHosts
from archivecrawl.postprocess.reports.model import (
    Counts,
    Example,
    Group,
    HostRow,
    LeftAlone,
    MimeRow,
    SourceRow,
)
from archivecrawl.postprocess.reports.originals import ConfirmedPayloads
from archivecrawl.postprocess.reports.progress import Timeline
from archivecrawl.postprocess.reports.seeds import Seeds
from archivecrawl.postprocess.reports.shapes import LeftUrls
from archivecrawl.postprocess.reports.text import ACTIONS

#: A group's host and reason. The host is empty for URLs that were left alone.
GroupName = tuple[str, str]

_MAX_EXAMPLES = 3
_MAX_LISTED = 100_000
_REASONS_PER_HOST = 30
_OTHERS = "other reasons"
#: Servers can make up any number of types.
_MAX_MIME_TYPES = 1000
_QUEUED = Cause("queued", "still queued")
_STAND_INS = tuple(NOT_THE_SITE + kind for kind in KINDS)
_ERRORS = ("error", "failure", *_STAND_INS)
_PROBLEMS = (*_ERRORS, "incomplete")
#: The count that each kind of cause adds to.
_COUNTS = {
    "error": "http_errors",
    "incomplete": "incomplete",
    "robots": "robots",
    "scope": "out_of_scope",
    "trap": "traps",
    "action": "left_alone",
    **dict.fromkeys(_STAND_INS, "stand_ins"),
}
_OTHER_METHODS = ("POST", "HEAD", "OPTIONS")


class Groups:
    """Counts URLs by host and cause, with a few examples of each."""

    def __init__(self, in_full: GroupName | None) -> None:
        self._in_full = in_full
        self._by_host = SpillingDict(dict[str, Group])

    def add(self, host: str, cause: Cause, example: Example) -> None:
        groups = self._by_host.get(host) or self._by_host.put(host, {})
        if not (group := groups.get(cause.reason)):
            if len(groups) < _REASONS_PER_HOST:
                group = groups[cause.reason] = Group(host, *cause)
            else:
                group = groups.setdefault(cause.kind, Group(host, cause.kind, _OTHERS))
        group.urls += 1
        if len(group.examples) < _most_examples((host, group.reason), self._in_full):
            group.examples.append(example)

    def rows(self) -> Sequence[Group]:
        groups = chain.from_iterable(groups.values() for groups in self._by_host)
        return listed(groups, lambda group: (-group.urls, group.host, group.reason))


class _Problem(Struct, gc=False, array_like=True):
    """A URL's latest problem. It is counted by `close`, unless a later line clears it."""

    example: Example
    #: None once a later line has cleared it.
    cause: Cause | None
    is_embed: bool
    #: Of its line in crawl.log; None if it was only kept out or queued.
    status: int | None = None


class Tally:
    """A report's counts. Feed it rejected links, finished URLs and queues in turn; then close."""

    def __init__(
        self, seeds: Seeds, originals: ConfirmedPayloads, in_full: GroupName | None = None
    ) -> None:
        """The group named by `in_full` gets all of its URLs as examples."""
        self._in_full = in_full
        self._originals = originals
        self.seeds = seeds
        self.hosts = SpillingDict(HostRow)
        self.mimetypes: dict[str, MimeRow] = {}
        self.statuses: Counter[int] = Counter()
        self.superseded: Counter[int] = Counter()
        self.left_alone: dict[str, LeftAlone] = {}
        #: By host, the latest URL whose secret was withheld, until that URL is answered.
        self.unverified: dict[str, str] = {}
        self.sources = SpillingDict(SourceRow)
        self.left = LeftUrls()
        self.found_hosts = FoundHosts()
        self.missing_embeds, self.problems, self.kept_out = (Groups(in_full) for _ in range(3))
        self.timeline = Timeline()
        self._diversions = Diversions()
        self.rendered = self.failed_renders = 0
        self._latest = SpillingDict(_Problem)

    def rejected(self, line: ScopeLine) -> None:
        if line.rule.startswith(LEFT):
            self.left.add(line)
            return
        cause, example = cause_of_rejection(line.rule), Example(line.url, line.via)
        self._count(self._row(_host(line.url)), cause, example)
        if is_embed(line.hops):
            self._latest.put(line.url, _Problem(example, cause, is_embed=True))
        if line.hops and is_from_seed(line.hops):
            self.seeds.rejected(line, cause)

    def finished(self, line: CrawlLine) -> None:
        url, status = line.url, line.status
        if url.startswith(RENDER):
            self._render_finished(line)
            return
        host = self._row(_host(url))
        self.statuses[status] += 1
        self.left.discard(url)
        if status > 0:
            self._answered(line, host)
            if line.annotations:
                self.found_hosts.add(line)
        elif status in DISREGARDED:
            host.disregarded += 1
        else:
            host.failed += 1
            if certificate_fault(line):
                self.unverified[host.host] = url
        if status > 0 and self.unverified.get(host.host) == url:
            del self.unverified[host.host]
        # A prerequisite that fails shows in the lines of the URLs that needed it.
        if line.hops.endswith("P"):
            # A seed may be a robots.txt, fetched as a prerequisite first.
            if url in self.seeds and PROBE not in line.annotations.split(","):
                self.seeds.finished(line, cause_of(line))
            self.timeline.add(line, is_error=False)
            return
        cause = cause_of(line) if line.annotations or not 0 < status < 300 else None
        if cause and cause.kind == "action":
            # Under its own key, since a form's target may be linked to as a page as well.
            problem = _Problem(Example(url, line.via), cause, False, status)
            self._latest.put(f"{url} action", problem)
            self.timeline.add(line, is_error=False)
            return
        self._diversions.add(line)
        if line.seed and (is_from_seed(line.hops) or url in self.seeds):
            self.seeds.finished(line, cause)
        is_error = cause is not None and cause.kind in _ERRORS
        self.timeline.add(line, is_error=is_error and not is_unconfirmed(line.hops))
        host.ok += (200 <= status < 300 and not is_error) or (status == 304 and not cause)
        # Nothing says that an inferred URL exists, so robots.txt has kept nothing out with it.
        is_spared = status == Status.FORBIDDEN_BY_ROBOTS and line.hops.endswith("I")
        if not (is_spared or (is_error and is_unconfirmed(line.hops))):
            self._settle(line, cause)

    def queue(self, queue: QueueView) -> None:
        host = self._row(column(queue.host))
        host.remaining, host.over_budget = queue.queued, queue.over_budget

    def queued(self, entry: Entry) -> None:
        self.left.discard(column(entry.url))
        # An entry with a history has been fetched, and only waits for its revisit.
        is_missing = is_embed(entry.hops) and not entry.history
        is_held_back = entry.due >= NEVER
        cause = Cause("budget", over_budget_reason(entry.held_back_by)) if is_held_back else _QUEUED
        if is_missing or is_held_back:
            host = self._row(column(entry.host))
            example = Example(column(entry.url), entry.via and column(entry.via))
            if is_held_back:
                self.kept_out.add(host.host, cause, example)
            if is_missing:
                problem = self._latest.get(example.url)
                if problem and problem.cause:
                    problem.is_embed = True
                else:
                    self._latest.put(example.url, _Problem(example, cause, is_embed=True))

    def close(self) -> Counts:
        """Returns the totals."""
        for problem in self._latest:
            if (cause := problem.cause) and problem.example.url not in self._diversions.passed:
                host = self._row(_host(problem.example.url))
                if problem.status is not None:
                    self._count(host, cause, problem.example)
                if problem.is_embed:
                    host.missing_embeds += 1
                    self.missing_embeds.add(host.host, cause, problem.example)
        for line, page in self._diversions:
            cause = Cause("diverted", f"sent for the time being to {page:.200}")
            self.problems.add(_host(line.url), cause, Example(line.url, line.via))
        for left in self.left:
            self._row(_host(left.url)).left += 1
        names = Counts.__struct_fields__
        sums = [0] * len(names)
        for counts in map(attrgetter(*names), self.hosts):
            sums = list(map(add, sums, counts))
        return Counts(**dict(zip(names, sums, strict=True)))

    def _row(self, host: str) -> HostRow:
        return self.hosts.get(host) or self.hosts.put(host, HostRow(host=host))

    def _render_finished(self, line: CrawlLine) -> None:
        """A render is not counted as a URL, since its page has a line of its own."""
        self.rendered += line.status not in DISREGARDED
        reason = ""
        if (cause := cause_of(line)) and cause.kind in _PROBLEMS:
            reason = f"not rendered: {cause.reason}"
        elif ",dropped:" in line.annotations:
            reason = "some of its requests were never sent"
        if reason or self._latest.get(line.url):
            cause = Cause("render", reason) if reason else None
            self._latest.put(line.url, _Problem(Example(line.via, ""), cause, False, line.status))

    def _answered(self, line: CrawlLine, host: HostRow) -> None:
        size, name = line.size, line.mime
        host.urls += 1
        host.bytes += size
        if "duplicate:" in line.annotations:
            if NOT_MODIFIED in line.annotations:
                original = self._originals.of(line)
                name = original.mime
                host.confirmed_bytes += original.size
                host.not_modified_urls += 1
                host.not_modified_bytes += size
            else:
                host.duplicate_urls += 1
                host.duplicate_bytes += size
        if (mime := self.mimetypes.get(name)) is None:
            name = name if len(self.mimetypes) < _MAX_MIME_TYPES else "other"
            mime = self.mimetypes.setdefault(name, MimeRow(name))
        mime.urls += 1
        mime.bytes += size
        if line.seed:
            key = f"{line.seed} {host.host}"
            if source := self.sources.get(key):
                source.urls += 1
            else:
                self.sources.put(key, SourceRow(line.seed, host.host, 1))

    def _settle(self, line: CrawlLine, cause: Cause | None) -> None:
        """Replaces any earlier outcome of the line's URL."""
        key, was_embed = line.url, False
        if line.annotations:
            key += "".join(f" {m}" for m in _OTHER_METHODS if m in line.annotations.split(","))
        if (earlier := self._latest.get(key)) and earlier.cause:
            was_failure, was_embed = earlier.cause.kind == "failure", earlier.is_embed
            earlier.cause = None
            if earlier.status is not None:
                self.superseded[earlier.status] += 1
                self._row(_host(line.url)).failed -= was_failure and earlier.status <= 0
        if cause:
            example = Example(line.url, line.via)
            # Software names this icon whether or not the site has one, and no page shows it.
            is_no_icon = line.status == 404 and line.url.endswith("/favicon.ico")
            is_wanted = not (is_no_icon or line.is_taken_down)
            embed = (was_embed or is_embed(line.hops)) and is_wanted
            self._latest.put(key, _Problem(example, cause, embed, line.status))

    def _count(self, host: HostRow, cause: Cause, example: Example) -> None:
        if count := _COUNTS.get(cause.kind):
            setattr(host, count, getattr(host, count) + 1)
        if cause.kind == "action":
            new = LeftAlone(cause.reason, ACTIONS.get(cause.reason, ""))
            row = self.left_alone.setdefault(cause.reason, new)
            row.urls += 1
            if row.urls <= _most_examples(("", row.reason), self._in_full):
                row.examples.append(example)
        elif cause.kind in (*_PROBLEMS, "render"):
            self.failed_renders += cause.kind == "render"
            self.problems.add(host.host, cause, example)
        else:
            self.kept_out.add(host.host, cause, example)


def _most_examples(group: GroupName, in_full: GroupName | None) -> int:
    return _MAX_LISTED if group == in_full else _MAX_EXAMPLES


def _host(url: str) -> str:
    """For a URL without one, such as `dns:example.is`, the scheme stands in."""
    scheme, _, rest = url.partition(":")
    return (rest.startswith("//") and authority(url)) or f"{scheme}:"
