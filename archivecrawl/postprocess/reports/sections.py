"""The tables of report.html. Each shows its first rows, and names the CSV file that has all."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from archivecrawl.common.units import size
from archivecrawl.job.state.patches import ReplayCoverage
from archivecrawl.postprocess.reports.charts import number
from archivecrawl.postprocess.reports.markup import Html, join, tag
from archivecrawl.postprocess.reports.model import (
    Example,
    Group,
    HostRow,
    LeftAlone,
    LostRow,
    Report,
    SeedRow,
    Shrinkage,
)
from archivecrawl.postprocess.reports.overflow import SpillingDict, listed
from archivecrawl.postprocess.reports.text import ALLOW_ACTIONS, began, counted, percent

Row = TypeVar("Row")

_ROWS = 50
_URL_LENGTH = 200
_SEED_LEVELS = {
    "failed": "bad",
    "not tried": "doubtful",
    "diverted": "doubtful",
    "redirected": "",
    "captured": "good",
}
_KEEPERS = {
    "robots": "robots.txt",
    "scope": "Scope",
    "trap": "Traps",
    "budget": "Budgets",
    "blocked": "Filters",
}


def seeds(report: Report) -> Html:
    def cells(row: SeedRow) -> list[object]:
        outcome = tag("span", row.outcome, class_=f"badge {_SEED_LEVELS[row.outcome]}")
        redirect = tag("div", "→ ", _link(row.final_url)) if row.redirect else ""
        statuses = [row.status, row.final_status if row.redirect and not row.reason else 0]
        answer = row.reason or " → ".join(str(status) for status in statuses if status)
        return [join([_link(row.seed), redirect]), join([outcome, " ", answer]), row.urls]

    table = _table(["Seed", "Outcome", "#URLs reached"], report.seeds, cells, "seeds")
    return _section("seeds", "Seeds", "The worst first.", table or "This crawl has no seeds.")


def replay(report: Report) -> Html:
    if not (patch := report.patch):
        return Html()

    def cells(row: tuple[str, ReplayCoverage]) -> list[object]:
        when, measured = row
        return [when, measured.pages, measured.whole, measured.share, measured.missing]

    how = (
        "opened in a browser" if patch.with_browser else "checked for its embeds, with no browser,"
    )
    lead = f"This patches the run of {began(patch.of)}. Each page was {how} from the archive alone."
    lead += " The verdict and the tables down to Hosts cover that run and its patches together."
    moments = {"Before": patch.before, "After": patch.after}
    rows = [(when, measured) for when, measured in moments.items() if measured]
    table = _table(["", "#Pages", "#Whole", "#Share", "#Missing requests"], rows, cells, "")
    return _section("replay", "Pages that replay whole", lead, table or "Not measured yet.")


def embeds(report: Report) -> Html:
    lead = "Images, stylesheets, scripts and the like that a captured page needs."
    table = _groups(report.missing_embeds, "missing-embeds")
    return _section("embeds", "Missing embeds", lead, table or "None.")


def problems(report: Report) -> Html:
    lead = "URLs that failed, gave an HTTP error, or are not stored whole."
    return _section("problems", "Errors", lead, _groups(report.problems, "problems") or "None.")


class _KeptOut(Struct):
    groups: list[Group]
    is_crawled: bool = False


def kept_out(report: Report) -> Html:
    by_host = SpillingDict(_KeptOut)
    for group in report.kept_out:
        (by_host.get(group.host) or by_host.put(group.host, _KeptOut([]))).groups.append(group)
    for host in report.hosts:
        if found := by_host.get(host.host):
            found.is_crawled = True
    order = listed(by_host, lambda row: (not row.is_crawled, -sum(g.urls for g in row.groups)))

    def cells(row: _KeptOut) -> list[object]:
        counts: Counter[str] = Counter()
        for group in row.groups:
            counts[group.kind] += group.urls
        rules = (
            join([tag("p", f"{group.reason}: {group.urls:,}"), _example(group.examples[0])])
            for group in row.groups
        )
        details = tag("details", tag("summary", row.groups[0].host), *rules)
        return [details, *(counts[kind] for kind in _KEEPERS)]

    heads = ["Host", *(f"#{name}" for name in _KEEPERS.values())]
    lead = "Crawled hosts first, then those that were only linked to. Open one for its rules."
    table = _table(heads, order, cells, "kept-out")
    return _section("kept-out", "Kept out", lead, table or "Nothing.")


def left_alone(report: Report) -> Html:
    if not report.left_alone:
        return Html()

    def cells(row: LeftAlone) -> list[object]:
        # Not links: a click in a browser that is logged in would do what the crawl did not.
        urls = (tag("div", _shortened(example.url), class_="url") for example in row.examples)
        return [join([tag("b", row.reason), tag("div", row.meaning)]), join(urls), row.urls]

    lead = f"The crawl was logged in, and these might have changed the site. {ALLOW_ACTIONS}"
    table = _table(["Why", "Examples", "#URLs"], report.left_alone, cells, "left-alone")
    return _section("left-alone", "Left alone", lead, table)


def lost(report: Report) -> Html:
    if not report.lost:
        return Html()

    def cells(row: LostRow) -> list[object]:
        return [_example(Example(row.url, row.via)), row.reason, row.mime, size(row.bytes)]

    lead = f"Captured by the run of {began(report.previous_run)}, and not now. The largest first."
    table = _table(["URL", "Now", "Type", "#Size"], report.lost, cells, "lost")
    return _section("lost", "Lost", lead, table)


def shrunk(report: Report) -> Html:
    if not report.previous_run:
        return Html()

    def cells(row: Shrinkage) -> list[object]:
        figure = size if row.measure == "bytes" else partial(counted, noun="URL")
        what = {"run": "Whole run", "mime": "Type"}.get(row.of, row.of.capitalize())
        name = tag("span", row.name, class_="url")
        change = f"-{percent(1 - row.now / row.before)}"
        return [what, name, figure(row.before), figure(row.now), change]

    lead = f"By more than a tenth, since the run of {began(report.previous_run)}."
    if report.state != "finished":
        lead += " This run did not finish, so much may only be waiting its turn."
    table = _table(["What", "Name", "#Before", "#Now", "#Change"], report.shrunk, cells, "shrunk")
    return _section("shrunk", "What shrank", lead, table or "Nothing.")


def hosts(report: Report) -> Html:
    def cells(row: HostRow) -> list[object]:
        counts = [row.urls - row.novel_urls, row.http_errors, row.failed, row.remaining]
        return [tag("span", row.host, class_="url"), row.urls, size(row.bytes), *counts]

    heads = ["Host", "#URLs", "#Size", "#Already archived", "#HTTP errors", "#Failed", "#Queued"]
    table = _table(heads, (row for row in report.hosts if row.host[-1] != ":"), cells, "hosts")
    return _section("hosts", "Hosts", "The most URLs first.", table or "None yet.")


def _section(name: str, title: str, lead: str, content: str) -> Html:
    if not isinstance(content, Html):
        content = tag("p", content, class_="empty")
    return tag("section", tag("h2", title), tag("p", lead, class_="lead"), content, id=name)


def _groups(groups: Iterable[Group], file: str) -> Html:
    def cells(group: Group) -> list[object]:
        examples = tag("details", tag("summary", group.host), *map(_example, group.examples))
        return [examples, group.reason, group.urls]

    return _table(["Host, with examples", "Why", "#URLs"], groups, cells, file)


def _example(example: Example) -> Html:
    via = tag("small", "from ", _link(example.via)) if example.via else ""
    return tag("div", _link(example.url), via, class_="example")


def _shortened(url: str) -> str:
    return url if len(url) <= _URL_LENGTH else f"{url[:_URL_LENGTH]}…"


def _link(url: str) -> Html:
    text = _shortened(url)
    if not url.startswith(("http://", "https://")):
        return tag("span", text, class_="url")
    return tag("a", text, href=url, class_="url")


def _table(
    heads: list[str], rows: Iterable[Row], cells: Callable[[Row], list[object]], file: str
) -> Html:
    """Empty if there are no rows. A head that starts with `#` is of a column of figures."""
    rows = iter(rows)
    if not (shown := list(islice(rows, _ROWS))):
        return Html()
    classes = ["figure" if head.startswith("#") else "" for head in heads]

    def cell(value: object, kind: str) -> Html:
        text = number(value) if isinstance(value, int) else value
        return tag("td", text, class_=f"{kind} zero" if value == 0 else kind)

    head = (tag("th", h.lstrip("#"), class_=kind) for h, kind in zip(heads, classes, strict=True))
    body = (tag("tr", *map(cell, cells(row), classes)) for row in shown)
    table = tag("table", tag("thead", tag("tr", *head)), tag("tbody", *body))
    rest = sum(1 for _ in rows)
    more = tag("p", f"And {rest:,} more, in {file}.csv.", class_="lead") if rest else ""
    return join([tag("div", table, class_="scroll"), more])
