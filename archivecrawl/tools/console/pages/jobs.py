"""The list of jobs, and the making of a new one."""

from typing import NamedTuple

from aiohttp import web

from archivecrawl.common.urls import hostname
from archivecrawl.job.config.profiles import profile_names
from archivecrawl.job.folder import safe_name
from archivecrawl.job.seeds.reader import seed_urls
from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.client import JobClient, job_folders
from archivecrawl.tools.console.documents import Values, read_text, with_values
from archivecrawl.tools.console.forms import Field, fields_for, fill_in, form_keys, require_valid
from archivecrawl.tools.console.refusals import FieldError, about
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.schedule import schedule_of
from archivecrawl.tools.console.seed_input import SeedInput
from archivecrawl.tools.console.tables import TableColumn, table_of
from archivecrawl.tools.console.uploads import Upload
from archivecrawl.tools.cxml.report import read_report

routes = Routes()

_ASKED_FIRST = ("scope.mode", "operator.contact")
_COLUMNS = (
    TableColumn("Job", "name", "job"),
    TableColumn("State", "status.state", "state"),
    TableColumn("URLs", "status.tallies.answered", "number"),
    TableColumn("Queued", "status.queued", "number"),
    TableColumn("Written", "status.tallies.bytes_written", "size"),
    TableColumn("Last active", "status.updated", "time"),
    TableColumn("Next run", "next_run", "time"),
)


class _Row(NamedTuple):
    name: str
    status: JobStatus
    next_run: float


@routes.get("/jobs")
def show_all(request: PageRequest) -> web.Response:
    everything, wanted = request.console.jobs.statuses(), request.text("q").strip().lower()
    rows = [
        _Row(job.folder.name, status, plan.next if (plan := schedule_of(job.folder)) else 0)
        for job, status in everything
        if wanted in job.folder.name.lower()
    ]
    table = table_of(request, _COLUMNS, rows)
    return request.render("jobs.html", table=table, job_count=len(everything), q=request.text("q"))


@routes.get("/new")
def show_new(request: PageRequest) -> web.Response:
    jobs, fields = request.console.jobs, _fields()
    fill_in(fields, request.fields)
    return request.render(
        "new.html",
        fields=fields,
        profiles=profile_names(jobs.profiles),
        jobs=[folder.name for folder in job_folders(jobs.directory)],
    )


@routes.post("/new", form_page=show_new)
def create(request: PageRequest) -> web.Response:
    jobs, fields = request.console.jobs, _fields()
    changes = fill_in(fields, request.fields)
    kind, _, origin = request.text("from").partition(":")
    if request.upload and request.upload.is_cxml:
        require_valid(fields)
        return _import(request, request.upload, changes)
    given = SeedInput(request)
    seeds = given.all(required=kind != "job")
    if seeds and not given.url_count:
        raise FieldError({"seeds": "These lines only mark out a scope. Add an address as well."})
    require_valid(fields)
    name = request.text("name").strip() or _free_name(request, seeds, origin)
    with about("name"):
        jobs.free_path(name)
    with about("from"):
        if kind == "job":
            original = jobs.named(origin).folder
            config = with_values(read_text(original.config_file), changes)
            job = jobs.copy(original, name, given.new_lines() if seeds else [], config)
        else:
            job = jobs.create(name, given.new_lines(), origin or "default", changes)
    return _begin(request, job, given)


def _import(request: PageRequest, upload: Upload, changes: Values) -> web.Response:
    """Leads to the table of beans, and starts only a job that has all that it needs."""
    if request.text("from") not in ("", "profile:default"):
        raise FieldError({"from": "A Heritrix job brings its own settings. Choose default."})
    jobs, given = request.console.jobs, SeedInput(request, with_file=False)
    stem = upload.name.rpartition(".")[0] or upload.name
    name = request.text("name").strip() or _free_name(request, given.pasted, stem)
    with about("name"):
        jobs.free_path(name)
    with about("file"):
        job = jobs.import_cxml(name, upload, given.new_lines(), changes)
    report = read_report(job.folder)
    is_whole = report and not report.blocking and (report.seed_count or given.url_count)
    if is_started := bool(is_whole and request.text("then") == "start"):
        job.start()
    outcome = "The job has started." if is_started else "Nothing is crawled yet."
    return request.go(job_path(name, "import"), given.notice(f"Imported {upload.name}. {outcome}"))


def _begin(request: PageRequest, job: JobClient, given: SeedInput) -> web.Response:
    if request.text("then") != "start":
        ready = given.notice("The job is ready. Nothing is crawled yet.")
        return request.go(job_path(job.folder.name), ready)
    job.start()
    return request.go(job_path(job.folder.name), given.notice())


def _fields() -> list[Field]:
    fields = fields_for((key for key in form_keys() if key.name in _ASKED_FIRST), {}, {})
    for field in fields:
        field.inherited = ""  # not known until it is chosen what to start from
    return fields[::-1]


def _free_name(request: PageRequest, seeds: list[str], origin: str) -> str:
    stem = name = safe_name(next(map(hostname, seed_urls(seeds)), origin))[:90]
    number = 1
    while (request.console.jobs.directory / name).exists():
        number += 1
        name = f"{stem}-{number}"
    return name
