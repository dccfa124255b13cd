"""A job's seeds.txt."""

from aiohttp import web

from archivecrawl.console.documents import check_version, read_text, version, write_text
from archivecrawl.console.seed_input import pasted_seeds, uploaded_seeds
from archivecrawl.console.visit import Routes, Visit
from archivecrawl.errors import JobError
from archivecrawl.job.job import load_job
from archivecrawl.job.seeds import read_seeds

routes = Routes()

#: A longer list would make the browser's editor crawl. It is replaced by uploading another.
_EDITABLE = 500_000


@routes.get("/jobs/{job}/seeds")
def show(visit: Visit, error: str = "") -> web.Response:
    folder = visit.job.folder
    try:
        text = read_text(folder.seeds_file)
    except JobError as unreadable:
        text, error = None, error or str(unreadable)
    try:
        in_config = load_job(folder.path).config.seeds
    except JobError:
        in_config = ()  # the Settings page says what is wrong
    editable = text is not None and len(text) <= _EDITABLE
    return visit.page(
        "job/seeds.html",
        400 if error else 200,
        text=visit.text("seeds") if "seeds" in visit.fields else text,
        editable=editable,
        line_count=(text or "").count("\n"),
        version=version(text or ""),
        in_config=in_config,
        error=error,
    )


@routes.post("/jobs/{job}/seeds")
def save(visit: Visit) -> web.Response:
    path = visit.job.folder.seeds_file
    try:
        pasted, uploaded = pasted_seeds(visit), uploaded_seeds(visit)
        if "seeds" in visit.fields:
            check_version(path, visit.text("version"))
        elif not uploaded:
            raise JobError("Choose a file of seeds.")
    except JobError as error:
        return show(visit, str(error))
    lines = [visit.text("seeds").rstrip(), *uploaded]
    if list(read_seeds("\n".join(lines).split("\n"), "", lambda _: None)) != pasted + uploaded:
        # Plain lines cannot follow a table. Its other columns may be the operator's only notes.
        lines = [f"# {row}" for row in lines[0].splitlines()] + pasted + uploaded
    write_text(path, "".join(f"{line}\n" for line in lines if line))
    return visit.go_to_job("seeds", f"Saved. The list has {len(pasted) + len(uploaded):,} in all.")
