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
from archivecrawl.job.state.amendments import Amendments, Change, ControlAmendment, Hold, Release
from archivecrawl.job.state.runs import Run, latest_run
from archivecrawl.tools.client import checked_exclusion
from archivecrawl.tools.console.forms import Field, as_tables, fields_for, fill_in, form_keys
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.seed_input import SeedInput

routes = Routes()

_MAX_EXAMPLES = 50
#: After this long, a preview reports on the part of the queues that it has read.
_PREVIEW_SECONDS = 5
_HOSTS_SHOWN = 100
_CHANGES_SHOWN = 50
_CHANGEABLE_KEYS = (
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


class Preview(NamedTuple):
    """What an exclusion pattern would remove from a run's queues."""

    pattern: str
    matching: int
    seen: int
    examples: list[str]
    is_whole: bool


def preview(run: Run, pattern: str) -> Preview:
    search = UrlPattern(checked_exclusion(pattern), if_given_up=True).search
    deadline = time.monotonic() + _PREVIEW_SECONDS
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
            if len(examples) < _MAX_EXAMPLES:
                examples.append(entry.url)
    return Preview(pattern, matching, seen, examples, is_whole=True)


@routes.get("/jobs/{job}/frontier")
def show(request: PageRequest) -> web.Response:
    return _page(request)


@routes.get("/jobs/{job}/frontier/{form}")
def return_to_page(request: PageRequest) -> web.Response:
    """A form that shows the page again leaves its own address in the browser."""
    return request.go_to_job("frontier")


@routes.post("/jobs/{job}/frontier/seeds")
def add_seeds(request: PageRequest) -> web.Response:
    try:
        given = SeedInput(request)
        count = request.job.add(given.all())
    except JobError as error:
        return _page(request, errors={"seeds": str(error)})
    added = f"Added {count:,} to this run's seeds. Any already seen are not fetched again."
    return request.go_to_job("frontier", given.notice(added))


@routes.post("/jobs/{job}/frontier/preview")
def preview_exclusion(request: PageRequest) -> web.Response:
    try:
        return _page(request, preview=preview(request.job.run, request.text("pattern")))
    except JobError as error:
        return _page(request, errors={"pattern": str(error)})


@routes.post("/jobs/{job}/frontier/exclude")
def exclude(request: PageRequest) -> web.Response:
    request.job.exclude(request.text("pattern"))
    return request.go_to_job("frontier", f"This run now leaves out {request.text('pattern')}")


@routes.post("/jobs/{job}/frontier/{action:hold|release}")
def hold_or_release(request: PageRequest) -> web.Response:
    host, run = request.text("host"), request.job.run
    if host not in {queue.host for queue in host_queues(run)} | _held(run):
        raise JobError(f"{host[:300]!r} has no queue in this run.")
    if request.http.match_info["action"] == "hold":
        request.job.hold(host)
        return request.go_to_job("frontier", f"Holding {host}. Its queue is kept.")
    request.job.release(host)
    return request.go_to_job("frontier", f"Released {host}.")


@routes.post("/jobs/{job}/frontier/settings")
def change(request: PageRequest) -> web.Response:
    fields = _fields(request.job.run)
    changes = fill_in(fields, request.fields)
    if any(field.error for field in fields):
        return _page(request, fields=fields, errors={"settings": "Nothing was changed."})
    if not changes:
        raise JobError("Type a new value for at least one setting.")
    request.job.change(as_tables(changes))
    return request.go_to_job("frontier", "Changed, for the rest of this run.")


def _page(request: PageRequest, **values: Any) -> web.Response:
    run = latest_run(request.job.folder)
    if run is None:
        return request.render("job/not_crawled.html", tab="frontier")
    queues = sorted(host_queues(run), key=lambda queue: (-queue.queued, queue.host))
    wanted = request.text("q").strip().lower()
    matching = [queue for queue in queues if wanted in queue.host]
    changes = [
        made for made in Amendments(run).read_new() if not isinstance(made, ControlAmendment)
    ]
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
        "typed": {name: request.text(name) for name in ("q", "seeds", "column", "pattern")},
        "preview": None,
        "errors": {},
    }
    return request.render("job/frontier.html", 400 if "errors" in values else 200, **usual | values)


def _held(run: Run) -> set[str]:
    """The held hosts by the amendments, which are ahead of the frontier until it reads them."""
    changes = Amendments(run).read_new()
    last = {made.host: made for made in changes if isinstance(made, Hold | Release)}
    return {host for host, made in last.items() if isinstance(made, Hold)}


def _fields(run: Run) -> list[Field]:
    """Empty fields, each showing its setting's current value."""
    changes = (made.settings for made in Amendments(run).read_new() if isinstance(made, Change))
    keys = {key.name: key for key in form_keys()}
    return fields_for(
        (keys[name] for name in _CHANGEABLE_KEYS), {}, merge(run.settings(), *changes)
    )
