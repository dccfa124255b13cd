"""A job's WARC files and its packages: making them, and downloading what is not withheld."""

import time
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from archivecrawl.job.archive.uploads import only_in_storage, where_stored
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.runs import all_runs
from archivecrawl.tools.console.downloads import download
from archivecrawl.tools.console.jobs import NoSuchThing, files_in
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.tables import TableColumn, table_of
from archivecrawl.tools.package.make import default_name, make_package
from archivecrawl.tools.takedown.copies import files_with_withheld

routes = Routes()

_BAGS = "bags"
_COLUMNS = (
    TableColumn("File", "name", "file"),
    TableColumn("Size", "size", "size"),
    TableColumn("Finished", "time", "time"),
)


class _File(NamedTuple):
    name: str
    size: int
    time: float


@routes.get("/jobs/{job}/files")
def show(request: PageRequest) -> web.Response:
    folder = request.job.folder
    withheld = files_with_withheld(folder)
    warcs = _described([path for path in _warcs(folder) if path.name not in withheld])
    still_open = len(files_in(folder, folder.warcs, "*.open"))
    if not (warcs or still_open or request.run):
        return request.render("job/not_crawled.html", tab="files")
    stored = only_in_storage(folder)
    return request.render(
        "job/files.html",
        table=table_of(request, _COLUMNS, warcs[::-1]),
        total=sum(warc.size for warc in warcs),
        newest=max((warc.time for warc in warcs), default=0),
        still_open=still_open,
        packages=_described(_packages(folder)),
        bags=sorted((folder.path / _BAGS).glob("[!.]*/")),
        withheld=withheld,
        withheld_warcs=[path.name for path in _warcs(folder) if path.name in withheld],
        crawls=[run for run in all_runs(folder) if not run.is_patch][::-1],
        directory=folder.warcs,
        stored=stored and where_stored(folder, stored.values()),
    )


@routes.get("/jobs/{job}/files/{file}")
def download_file(request: PageRequest) -> web.StreamResponse:
    folder = request.job.folder
    if request.http.match_info["file"] in files_with_withheld(folder):
        raise NoSuchThing("This file holds captures that are taken down. Make a new package.")
    return download(request, [*_warcs(folder), *_packages(folder)])


@routes.post("/jobs/{job}/package")
def package(request: PageRequest) -> web.Response:
    folder = request.job.folder
    as_bag, run = request.text("format") == "bagit", request.run if request.text("run") else None
    path = folder.path / default_name(folder, run, as_bag=as_bag)
    if as_bag:
        path = folder.path / _BAGS / f"{path.name}-{time.strftime('%Y%m%d%H%M%S', time.gmtime())}"
        path.parent.mkdir(exist_ok=True)
    folder.state.mkdir(exist_ok=True)
    with file_lock(folder.state / "package.lock"):
        made = make_package(folder, path, as_bag=as_bag, run=run)
    notice = f"The bag is ready, in {path}."
    if not as_bag:
        notice = f"The WACZ is ready. Pages in its list: {made.pages:,}."
    return request.go_to_job("files", "\n".join([notice, *made.warnings]))


def _warcs(folder: JobFolder) -> list[Path]:
    return files_in(folder, folder.warcs, "*.warc.gz")


def _packages(folder: JobFolder) -> list[Path]:
    return files_in(folder, folder.path, "*.wacz")


def _described(paths: list[Path]) -> list[_File]:
    return [_File(path.name, path.stat().st_size, path.stat().st_mtime) for path in paths]
