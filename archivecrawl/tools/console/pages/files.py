"""A job's WARC files and its WACZ, to download."""

from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.lock import in_turn
from archivecrawl.tools.console.downloads import download
from archivecrawl.tools.console.jobs import files_in
from archivecrawl.tools.console.request import Routes, Visit
from archivecrawl.tools.console.tables import Column, table_of
from archivecrawl.tools.wacz.writer import write_wacz

routes = Routes()

_COLUMNS = (
    Column("File", "name", "file"),
    Column("Size", "size", "size"),
    Column("Finished", "time", "time"),
)


class _File(NamedTuple):
    name: str
    size: int
    time: float


@routes.get("/jobs/{job}/files")
def show(visit: Visit) -> web.Response:
    folder = visit.job.folder
    warcs, packages = _described(_warcs(folder)), _described(_packages(folder))
    still_open = len(files_in(folder, folder.warcs, "*.open"))
    if not (warcs or still_open or visit.run):
        return visit.page("job/not_crawled.html", tab="files")
    return visit.page(
        "job/files.html",
        table=table_of(visit, _COLUMNS, warcs[::-1]),
        total=sum(warc.size for warc in warcs),
        newest=max((warc.time for warc in warcs), default=0),
        still_open=still_open,
        packages=packages,
        directory=folder.warcs,
    )


@routes.get("/jobs/{job}/files/{file}")
def download_file(visit: Visit) -> web.StreamResponse:
    return download(visit, [*_warcs(visit.job.folder), *_packages(visit.job.folder)])


@routes.post("/jobs/{job}/package")
def package(visit: Visit) -> web.Response:
    folder = visit.job.folder
    folder.state.mkdir(exist_ok=True)
    with in_turn(folder.state / "package.lock"):
        made = write_wacz(folder, folder.path / f"{folder.name}.wacz")
    notice = f"The WACZ is ready. Pages in its list: {made.pages:,}."
    return visit.go_to_job("files", "\n".join([notice, *made.warnings]))


def _warcs(folder: JobFolder) -> list[Path]:
    return files_in(folder, folder.warcs, "*.warc.gz")


def _packages(folder: JobFolder) -> list[Path]:
    return files_in(folder, folder.path, "*.wacz")


def _described(paths: list[Path]) -> list[_File]:
    return [_File(path.name, path.stat().st_size, path.stat().st_mtime) for path in paths]
