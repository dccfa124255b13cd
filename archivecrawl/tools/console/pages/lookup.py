"""One URL: whether it is in scope, how it was reached, and what was captured."""

from aiohttp import web
from w3lib.encoding import html_to_unicode

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import size
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.archive.captures import captures_of, metadata_of, read_capture
from archivecrawl.job.folder import safe_name
from archivecrawl.job.job import load_job
from archivecrawl.tools.console.downloads import PICTURES, inert_headers
from archivecrawl.tools.console.jobs import NoSuchThing, files_in
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.why import explain

routes = Routes()

_BYTES_SHOWN = 100_000
_LARGEST_DOWNLOAD = 100_000_000


@routes.get("/jobs/{job}/lookup")
def show(request: PageRequest) -> web.Response:
    url = request.text("url").strip()
    try:
        why = explain(load_job(request.job.folder.path), url) if url else None
    except JobError as error:
        return request.render("job/lookup.html", 400, url=url, why=None, error=str(error))
    return request.render("job/lookup.html", url=url, why=why)


@routes.get("/jobs/{job}/capture")
def show_capture(request: PageRequest) -> web.Response:
    folder, entry = request.job.folder, _entry(request)
    capture = read_capture(folder, entry, _BYTES_SHOWN)
    exchange = capture.exchange
    content = exchange.content(_BYTES_SHOWN)
    declared = exchange.header(b"content-type").decode("latin-1")
    return request.render(
        "job/capture.html",
        entry=entry,
        capture=capture,
        metadata=metadata_of(folder, entry),
        head=exchange.head.decode(errors="backslashreplace").strip(),
        is_picture=exchange.mime in PICTURES,
        is_empty=not content,
        text=None if b"\0" in content else html_to_unicode(declared, content)[1],
        is_cut=_BYTES_SHOWN in (len(content), exchange.body.size),
    )


@routes.get("/jobs/{job}/capture/payload")
def download_payload(request: PageRequest) -> web.Response:
    entry = _entry(request)
    exchange = read_capture(request.job.folder, entry, _LARGEST_DOWNLOAD).exchange
    content = exchange.content(_LARGEST_DOWNLOAD)
    if max(len(content), exchange.body.size) >= _LARGEST_DOWNLOAD:
        raise JobError(
            f"This payload is over {size(_LARGEST_DOWNLOAD)}. Download its WARC instead."
        )
    name = safe_name(entry.url.partition("?")[0].rpartition("/")[2] or "index")
    return web.Response(body=content, headers=inert_headers(name, exchange.mime))


def _entry(request: PageRequest) -> IndexEntry:
    folder, place = request.job.folder, (request.text("warc"), request.text("offset"))
    own = {path.name.removesuffix(".open") for path in files_in(folder, folder.warcs, "*")}
    for entry in captures_of(folder, request.text("url")) if place[0] in own else ():
        if (entry.filename, entry.offset) == place:
            return entry
    raise NoSuchThing("This job has no such capture.")
