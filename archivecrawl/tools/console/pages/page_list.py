"""The Pages tab: a job's real pages, to search by title or URL and to replay."""

from aiohttp import web

from archivecrawl.common.warc.records import OPEN
from archivecrawl.job.archive.uploads import require_local
from archivecrawl.tools.console.request import PageRequest, Routes

routes = Routes()

_ROWS = 100


@routes.get("/jobs/{job}/pages")
def show(request: PageRequest) -> web.Response:
    folder, query, start = request.job.folder, request.text("q"), request.number("start") or 0
    if not (request.run or folder.indexes.is_dir()):
        return request.render("job/not_crawled.html", tab="pages")
    require_local(folder)
    pages = request.console.page_lists.of(folder)
    return request.render(
        "job/pages.html",
        query=query,
        start=start,
        rows=_ROWS,
        found=pages.search(query, start, _ROWS),
        reading=pages,
        has_open_warc=any(folder.warcs.glob(f"*{OPEN}")),
    )
