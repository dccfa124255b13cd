"""The Frontier page: each host's queue, and changes to a run that is under way."""

import time
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted, listed
from archivecrawl.common.urls import UrlPattern
from archivecrawl.common.urls.patterns import GIVEN_UP
from archivecrawl.frontier.politeness.health import REFUSING
from archivecrawl.frontier.queue_view import HELD_FOR, host_queues, queued_entries
from archivecrawl.frontier.stores.protocol import BY_OPERATOR
from archivecrawl.job.config.layers import Layer, amended
from archivecrawl.job.job import load_job
from archivecrawl.job.state.amendments import (
    Amendments,
    ControlAmendment,
    Hold,
    Release,
    changed_settings,
    exclusions,
)
from archivecrawl.job.state.runs import Run, latest_run
from archivecrawl.job.state.status import read_status
from archivecrawl.tools.client import LIVE, JobClient, checked_exclusion
from archivecrawl.tools.console.documents import read_text, with_values, write_text, written_value
from archivecrawl.tools.console.forms import (
    Field,
    as_tables,
    described,
    fields_for,
    fill_in,
    form_keys,
    require_valid,
)
from archivecrawl.tools.console.refusals import about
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
    # Of the queues in Redis, the folder has only a sample.
    is_whole = not run.is_shared or seen >= read_status(run.folder).queued
    return Preview(pattern, matching, seen, examples, is_whole)


@routes.get("/jobs/{job}/frontier")
def show(request: PageRequest, found: Preview | None = None) -> web.Response:
    run = latest_run(request.job.folder)
    if run is None:
        return request.render("job/not_crawled.html", tab="frontier")
    queues = sorted(host_queues(run), key=lambda queue: (-queue.queued, queue.host))
    wanted = request.text("q").strip().lower()
    matching = [queue for queue in queues if wanted in queue.host]
    changes = [
        made for made in Amendments(run).read_new() if not isinstance(made, ControlAmendment)
    ]
    held, fields = _held(run), _fields(run)
    fill_in(fields, request.fields)
    return request.render(
        "job/frontier.html",
        queues=matching[:_HOSTS_SHOWN],
        matching=len(matching),
        host_count=len(queues),
        held=held,
        releasable=held | {queue.host for queue in queues if queue.held == REFUSING},
        held_reason=HELD_FOR[BY_OPERATOR],
        changes=[(type(made).__name__, made) for made in changes[::-1][:_CHANGES_SHOWN]],
        exclusions=exclusions(run),
        fields=fields,
        preview=found,
        is_over=_is_over(request.job),
    )


@routes.post("/jobs/{job}/frontier/seeds", form_page=show)
def add_seeds(request: PageRequest) -> web.Response:
    given = SeedInput(request)
    with about("seeds"):
        count = request.job.add(given.all())
    added = f"Added {count:,} to this run's seeds. Any already seen are not fetched again."
    return request.go_to_job("frontier", given.notice(added))


@routes.post("/jobs/{job}/frontier/preview", form_page=show)
def preview_exclusion(request: PageRequest) -> web.Response:
    with about("pattern"):
        return show(request, preview(request.job.run, request.text("pattern")))


@routes.post("/jobs/{job}/frontier/exclude", form_page=show)
def exclude(request: PageRequest) -> web.Response:
    job, pattern = request.job, checked_exclusion(request.text("pattern"))
    if is_lasting := bool(request.text("lasting")):
        own, path = load_job(job.folder.path).config.scope.exclude, job.folder.config_file
        patterns = list(dict.fromkeys([*own, pattern]))
        write_text(path, with_values(read_text(path), {("scope", "exclude"): patterns}))
    job.exclude(pattern)
    who = "Any patch of this run" if _is_over(job) else "This run now"
    later = "So do later runs, by Exclude under Settings." if is_lasting else "Later runs do not."
    return request.go_to_job("frontier", f"{who} leaves out {pattern}\n{later}")


@routes.post("/jobs/{job}/frontier/unexclude")
def unexclude(request: PageRequest) -> web.Response:
    links, seeds = request.job.unexclude(pattern := request.text("pattern"))
    notice = [f"This run no longer leaves out {pattern}", f"Queued again: {counted(links, 'URL')}."]
    if seeds:
        notice.append(f"Only the next run can fetch the {counted(seeds, 'seed')} that it left out.")
    with suppress(JobError):
        if pattern in load_job(request.job.folder.path).config.scope.exclude:
            notice.append(
                "It holds again from the next start, unless you remove it under Settings."
            )
    return request.go_to_job("frontier", "\n".join(notice))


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


@routes.post("/jobs/{job}/frontier/settings", form_page=show)
def change(request: PageRequest) -> web.Response:
    fields = _fields(run := request.job.run)
    changes = fill_in(fields, request.fields)
    require_valid(fields)
    if not changes:
        raise JobError("Type a new value for at least one setting.")
    request.job.change(as_tables(changes))
    notice = ["Changed, for the rest of this run.", *described(fields, changes)]
    settings = _settings(run)
    for field in (field for field in fields if field.key.path in changes):
        usual = (None, written_value(settings, field.key.path))
        if own := [
            site
            for override in settings.get("overrides", ())
            if written_value(override, field.key.path) not in usual
            for site in override["match"]
        ]:
            notice.append(f"{field.label} stays as job.toml's overrides set it for {listed(own)}.")
    return request.go_to_job("frontier", "\n".join(notice))


def _is_over(job: JobClient) -> bool:
    """Whether the latest run has ended with nothing left for a resume to fetch."""
    status = job.status()
    return status.state not in LIVE and job.run.is_finished and not job.has_more(status)


def _held(run: Run) -> set[str]:
    """The held hosts by the amendments, which are ahead of the frontier until it reads them."""
    changes = Amendments(run).read_new()
    last = {made.host: made for made in changes if isinstance(made, Hold | Release)}
    return {host for host, made in last.items() if isinstance(made, Hold)}


def _fields(run: Run) -> list[Field]:
    """Empty fields, each showing its setting's current value."""
    keys = {key.name: key for key in form_keys()}
    return fields_for((keys[name] for name in _CHANGEABLE_KEYS), {}, _settings(run))


def _settings(run: Run) -> Layer:
    return amended(run.settings(), changed_settings(run))
