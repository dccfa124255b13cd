"""The Seeds page: shows and edits a job's seeds.txt."""

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import load_job
from archivecrawl.job.seeds.line import as_written
from archivecrawl.job.seeds.reader import ignore, read_seed_list
from archivecrawl.tools.console.documents import check_version, read_text, version, write_text
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.seed_input import SeedInput

routes = Routes()

#: A longer list would slow the browser's editor. It is replaced by uploading another.
_MAX_EDITABLE_LENGTH = 500_000


@routes.get("/jobs/{job}/seeds")
def show(request: PageRequest, error: str = "") -> web.Response:
    folder = request.job.folder
    try:
        text = read_text(folder.seeds_file)
    except JobError as unreadable:
        text, error = None, error or str(unreadable)
    in_config, column = _settings(request)
    editable = text is not None and len(text) <= _MAX_EDITABLE_LENGTH
    return request.render(
        "job/seeds.html",
        400 if error else 200,
        text=request.text("seeds") if "seeds" in request.fields else text,
        column=request.text("column") or column,
        editable=editable,
        line_count=(text or "").count("\n"),
        version=version(text or ""),
        in_config=in_config,
        error=error,
    )


@routes.post("/jobs/{job}/seeds")
def save(request: PageRequest) -> web.Response:
    path = request.job.folder.seeds_file
    try:
        given = SeedInput(request)
        if "seeds" in request.fields:
            check_version(path, request.text("version"))
        elif not given.uploaded:
            raise JobError("Choose a file of seeds.")
    except JobError as error:
        return show(request, str(error))
    seeds, lines = given.all(required=False), [request.text("seeds").rstrip(), *given.uploaded]
    if not _reads_as("\n".join(lines), seeds, _settings(request)[1]):
        # The table's other columns may be the operator's only notes.
        lines = [f"# {row}" for row in lines[0].splitlines()] + seeds
    write_text(path, "".join(f"{as_written(line)}\n" for line in lines if line))
    return request.go_to_job("seeds", given.notice(f"Saved. The list has {len(seeds):,} in all."))


def _settings(request: PageRequest) -> tuple[tuple[str, ...], str]:
    """`seeds` and `seeds_column` of job.toml."""
    try:
        config = load_job(request.job.folder.path).config
    except JobError:
        return (), ""  # the Settings page says what is wrong
    return config.seeds, config.seeds_column


def _reads_as(text: str, seeds: list[str], column: str) -> bool:
    """False for a table that plain lines follow, or whose column only the form has named."""
    try:
        return list(read_seed_list(text, "", ignore, column=column)) == seeds
    except JobError:
        return False
