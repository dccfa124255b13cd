"""A job's WARC files and its WACZ, to download."""

from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.lock import file_lock
from archivecrawl.tools.console.downloads import download
from archivecrawl.tools.console.jobs import files_in
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.tables import TableColumn, table_of
from archivecrawl.tools.wacz.writer import write_wacz

routes = Routes()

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
    warcs, packages = _described(_warcs(folder)), _described(_packages(folder))
    still_open = len(files_in(folder, folder.warcs, "*.open"))
    if not (warcs or still_open or request.run):
        return request.render("job/not_crawled.html", tab="files")
    return request.render(
        "job/files.html",
        table=table_of(request, _COLUMNS, warcs[::-1]),
        total=sum(warc.size for warc in warcs),
        newest=max((warc.time for warc in warcs), default=0),
        still_open=still_open,
        packages=packages,
        directory=folder.warcs,
    )


@routes.get("/jobs/{job}/files/{file}")
def download_file(request: PageRequest) -> web.StreamResponse:
    return download(request, [*_warcs(request.job.folder), *_packages(request.job.folder)])


@routes.post("/jobs/{job}/package")
def package(request: PageRequest) -> web.Response:
    folder = request.job.folder
    folder.state.mkdir(exist_ok=True)
    with file_lock(folder.state / "package.lock"):
        made = write_wacz(folder, folder.path / f"{folder.name}.wacz")
    notice = f"The WACZ is ready. Pages in its list: {made.pages:,}."
    return request.go_to_job("files", "\n".join([notice, *made.warnings]))


def _warcs(folder: JobFolder) -> list[Path]:
    return files_in(folder, folder.warcs, "*.warc.gz")


def _packages(folder: JobFolder) -> list[Path]:
    return files_in(folder, folder.path, "*.wacz")


def _described(paths: list[Path]) -> list[_File]:
    return [_File(path.name, path.stat().st_size, path.stat().st_mtime) for path in paths]
