"""The Seeds page: shows and edits a job's seeds.txt."""

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import load_job
from archivecrawl.tools.console.documents import (
    check_version,
    read_text,
    version_to_send,
    write_text,
)
from archivecrawl.tools.console.refusals import FieldError
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.seed_input import SeedInput

routes = Routes()

#: A longer list would slow the browser's editor. It is replaced by uploading another.
_MAX_EDITABLE_LENGTH = 500_000


@routes.get("/jobs/{job}/seeds")
def show(request: PageRequest) -> web.Response:
    try:
        text, error = read_text(request.job.folder.seeds_file), ""
    except JobError as unreadable:
        text, error = "", str(unreadable)
    in_config, column = _settings(request)
    return request.render(
        "job/seeds.html",
        400 if error else 200,
        text=text,
        column=column,
        editable="seeds" in request.fields or not (error or len(text) > _MAX_EDITABLE_LENGTH),
        version=version_to_send(text, request.text("version"), request.refusal),
        in_config=in_config,
        error=error,
    )


@routes.post("/jobs/{job}/seeds", form_page=show)
def save(request: PageRequest) -> web.Response:
    path, given = request.job.folder.seeds_file, SeedInput(request)
    if "seeds" in request.fields:
        check_version(path, request.text("version"), request.text("seeds"))
    elif not given.uploaded:
        raise FieldError({"file": "Choose a file of seeds."})
    in_config, column = _settings(request)
    write_text(path, "".join(f"{line}\n" for line in given.lines(column)))
    outcome = f"Saved. The list has {len(given.all(required=False)):,} in all."
    if not (given.url_count or in_config):
        outcome += " The job has no address to start from, apart from any of its latest run."
    return request.go_to_job("seeds", given.notice(outcome))


def _settings(request: PageRequest) -> tuple[tuple[str, ...], str]:
    """`seeds` and `seeds_column` of job.toml."""
    try:
        config = load_job(request.job.folder.path).config
    except JobError:
        return (), ""  # the Settings page says what is wrong
    return config.seeds, config.seeds_column
