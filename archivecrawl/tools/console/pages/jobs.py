"""The list of jobs, and the making of a new one."""

from typing import NamedTuple

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import hostname
from archivecrawl.job.config.profiles import profile_names
from archivecrawl.job.folder import safe_name
from archivecrawl.job.seeds.reader import seed_urls
from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.client import Client, job_folders
from archivecrawl.tools.console.documents import read_text, with_values
from archivecrawl.tools.console.forms import Field, fields_for, fill_in, form_keys
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.request import Routes, Visit
from archivecrawl.tools.console.schedule import schedule_of
from archivecrawl.tools.console.seed_input import SeedInput
from archivecrawl.tools.console.tables import Column, table_of

routes = Routes()

_ASKED_FIRST = ("scope.mode", "operator.contact")
_COLUMNS = (
    Column("Job", "name", "job"),
    Column("State", "status.state", "state"),
    Column("URLs", "status.tallies.done", "number"),
    Column("Queued", "status.queued", "number"),
    Column("Written", "status.tallies.bytes_written", "size"),
    Column("Last active", "status.updated", "time"),
    Column("Next run", "next_run", "time"),
)


class _Row(NamedTuple):
    name: str
    status: JobStatus
    next_run: float


@routes.get("/jobs")
def show_all(visit: Visit) -> web.Response:
    everything, wanted = visit.desk.jobs.statuses(), visit.text("q").strip().lower()
    rows = [
        _Row(job.folder.name, status, plan.next if (plan := schedule_of(job.folder)) else 0)
        for job, status in everything
        if wanted in job.folder.name.lower()
    ]
    table = table_of(visit, _COLUMNS, rows)
    return visit.page("jobs.html", table=table, job_count=len(everything), q=visit.text("q"))


@routes.get("/new")
def show_new(visit: Visit) -> web.Response:
    return _form(visit, _fields(), {})


@routes.post("/new")
def create(visit: Visit) -> web.Response:
    jobs, fields = visit.desk.jobs, _fields()
    changes = fill_in(fields, visit.fields)
    kind, _, origin = visit.text("from").partition(":")
    try:
        given = SeedInput(visit)
        seeds = given.all(required=kind != "job")
    except JobError as error:
        return _form(visit, fields, {"seeds": str(error)})
    if any(field.error for field in fields):
        return _form(visit, fields, {})
    name = visit.text("name").strip() or _free_name(visit, seeds, origin)
    try:
        if kind == "job":
            original = jobs.named(origin).folder
            config = with_values(read_text(original.config_file), changes)
            job = jobs.copy(original, name, seeds, config)
        else:
            job = jobs.create(name, seeds, origin or "default", changes)
    except JobError as error:
        return _form(visit, fields, {"name" if name[:100] in str(error) else "from": str(error)})
    return _begin(visit, job, given)


def _begin(visit: Visit, job: Client, given: SeedInput) -> web.Response:
    if visit.text("then") != "start":
        ready = given.notice("The job is ready. Nothing is crawled yet.")
        return visit.go(job_path(job.folder.name), ready)
    job.start()
    return visit.go(job_path(job.folder.name), given.notice())


def _fields() -> list[Field]:
    fields = fields_for((key for key in form_keys() if key.name in _ASKED_FIRST), {}, {})
    for field in fields:
        field.inherited = ""  # not known until it is chosen what to start from
    return fields[::-1]


def _free_name(visit: Visit, seeds: list[str], origin: str) -> str:
    stem = name = safe_name(next(map(hostname, seed_urls(seeds)), origin))[:90]
    number = 1
    while (visit.desk.jobs.directory / name).exists():
        number += 1
        name = f"{stem}-{number}"
    return name


def _form(visit: Visit, fields: list[Field], errors: dict[str, str]) -> web.Response:
    jobs = visit.desk.jobs
    return visit.page(
        "new.html",
        400 if visit.request.method == "POST" else 200,
        typed={name: visit.text(name) for name in ("name", "seeds", "column", "from")},
        fields=fields,
        errors=errors,
        profiles=profile_names(jobs.profiles),
        jobs=[folder.name for folder in job_folders(jobs.directory)],
    )
