"""The Frontier page: each host's queue, and changes to a run that is under way."""

import time
from typing import Any, NamedTuple

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import UrlPattern
from archivecrawl.common.urls.patterns import GIVEN_UP
from archivecrawl.frontier.politeness.health import REFUSING
from archivecrawl.frontier.queue_view import HELD_FOR, host_queues, queued_entries
from archivecrawl.frontier.stores.protocol import BY_OPERATOR
from archivecrawl.job.config.layers import merge
from archivecrawl.job.state.amendments import Amendments, Change, Command, Hold, Release
from archivecrawl.job.state.runs import Run, latest_run
from archivecrawl.tools.client import checked_exclusion
from archivecrawl.tools.console.forms import Field, as_tables, fields_for, fill_in, form_keys
from archivecrawl.tools.console.request import Routes, Visit
from archivecrawl.tools.console.seed_input import SeedInput

_EXAMPLES = 50
#: After this many seconds, the queues are judged by the part that has been seen.
_TIME_LIMIT = 5


class Preview(NamedTuple):
    pattern: str
    matching: int
    seen: int
    examples: list[str]
    is_whole: bool


def preview(run: Run, pattern: str) -> Preview:
    search = UrlPattern(checked_exclusion(pattern), if_given_up=True).search
    deadline = time.monotonic() + _TIME_LIMIT
    matching = seen = 0
    examples: list[str] = []
    for entry in queued_entries(run):
        if time.monotonic() > deadline:
            return Preview(pattern, matching, seen, examples, is_whole=False)
        seen += 1
        if not entry.is_prerequisite and (found := search(entry.url)):
            if found is GIVEN_UP:
                raise JobError(f"This pattern takes too long to match on {entry.url[:200]}")
            matching += 1
            if len(examples) < _EXAMPLES:
                examples.append(entry.url)
    return Preview(pattern, matching, seen, examples, is_whole=True)


routes = Routes()

_HOSTS_SHOWN = 100
_CHANGES_SHOWN = 50
_STEERED = (
    "politeness.min_delay",
    "politeness.delay_factor",
    "politeness.max_delay",
    "politeness.connections",
    "limits.seconds",
    "limits.urls",
    "limits.bytes",
    "limits.urls_per_host",
    "limits.bytes_per_host",
)


@routes.get("/jobs/{job}/frontier")
def show(visit: Visit) -> web.Response:
    return _page(visit)


@routes.get("/jobs/{job}/frontier/{form}")
def return_to_page(visit: Visit) -> web.Response:
    """A form that shows the page again leaves its own address in the browser."""
    return visit.go_to_job("frontier")


@routes.post("/jobs/{job}/frontier/seeds")
def add_seeds(visit: Visit) -> web.Response:
    try:
        given = SeedInput(visit)
        count = visit.job.add(given.all())
    except JobError as error:
        return _page(visit, errors={"seeds": str(error)})
    added = f"Added {count:,} to this run's seeds. Any already seen are not fetched again."
    return visit.go_to_job("frontier", given.notice(added))


@routes.post("/jobs/{job}/frontier/preview")
def preview_exclusion(visit: Visit) -> web.Response:
    try:
        return _page(visit, preview=preview(visit.job.run, visit.text("pattern")))
    except JobError as error:
        return _page(visit, errors={"pattern": str(error)})


@routes.post("/jobs/{job}/frontier/exclude")
def exclude(visit: Visit) -> web.Response:
    visit.job.exclude(visit.text("pattern"))
    return visit.go_to_job("frontier", f"This run now leaves out {visit.text('pattern')}")


@routes.post("/jobs/{job}/frontier/{action:hold|release}")
def hold_or_release(visit: Visit) -> web.Response:
    host = visit.text("host")
    if host not in {queue.host for queue in host_queues(visit.job.run)} | _held(visit.job.run):
        raise JobError(f"{host[:300]!r} has no queue in this run.")
    if visit.request.match_info["action"] == "hold":
        visit.job.hold(host)
        return visit.go_to_job("frontier", f"Holding {host}. Its queue is kept.")
    visit.job.release(host)
    return visit.go_to_job("frontier", f"Released {host}.")


@routes.post("/jobs/{job}/frontier/settings")
def change(visit: Visit) -> web.Response:
    fields = _fields(visit.job.run)
    changes = fill_in(fields, visit.fields)
    if any(field.error for field in fields):
        return _page(visit, fields=fields, errors={"settings": "Nothing was changed."})
    if not changes:
        raise JobError("Type a new value for at least one setting.")
    visit.job.change(as_tables(changes))
    return visit.go_to_job("frontier", "Changed, for the rest of this run.")


def _page(visit: Visit, **values: Any) -> web.Response:
    run = latest_run(visit.job.folder)
    if run is None:
        return visit.page("job/not_crawled.html", tab="frontier")
    queues = sorted(host_queues(run), key=lambda queue: (-queue.queued, queue.host))
    wanted = visit.text("q").strip().lower()
    matching = [queue for queue in queues if wanted in queue.host]
    changes = [made for made in Amendments(run).read_new() if not isinstance(made, Command)]
    held = _held(run)
    usual = {
        "queues": matching[:_HOSTS_SHOWN],
        "matching": len(matching),
        "host_count": len(queues),
        "held": held,
        "releasable": held | {queue.host for queue in queues if queue.held == REFUSING},
        "held_reason": HELD_FOR[BY_OPERATOR],
        "changes": [(type(made).__name__, made) for made in changes[::-1][:_CHANGES_SHOWN]],
        "fields": _fields(run),
        "typed": {name: visit.text(name) for name in ("q", "seeds", "column", "pattern")},
        "preview": None,
        "errors": {},
    }
    return visit.page("job/frontier.html", 400 if "errors" in values else 200, **usual | values)


def _held(run: Run) -> set[str]:
    """By the journal, which is ahead of the frontier until the crawl has read it."""
    changes = Amendments(run).read_new()
    last = {made.host: made for made in changes if isinstance(made, Hold | Release)}
    return {host for host, made in last.items() if isinstance(made, Hold)}


def _fields(run: Run) -> list[Field]:
    """Empty, each showing the value that holds now."""
    changes = (made.settings for made in Amendments(run).read_new() if isinstance(made, Change))
    keys = {key.name: key for key in form_keys()}
    return fields_for((keys[name] for name in _STEERED), {}, merge(run.settings(), *changes))
