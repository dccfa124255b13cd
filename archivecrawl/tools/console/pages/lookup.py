"""One URL: whether it is in scope, how it was reached, and what was captured."""

from contextlib import suppress

from aiohttp import web
from w3lib.encoding import html_to_unicode

from archivecrawl.common.errors import JobError
from archivecrawl.common.http.exchange import Exchange
from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.units import size
from archivecrawl.common.urls.resolve import resolve_header
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.archive.captures import captures_by_any_method, metadata_of, read_capture
from archivecrawl.job.archive.uploads import only_in_storage, require_local
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.tools.console.downloads import PICTURES, inert_headers
from archivecrawl.tools.console.jobs import NoSuchThing, files_in
from archivecrawl.tools.console.readable import file_name
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.why import explain

routes = Routes()

_BYTES_SHOWN = 100_000
_LARGEST_DOWNLOAD = 100_000_000
_TRUNCATIONS = {
    "length": "At the size limit, fetch.max_size.",
    "time": "At a time limit.",
    "disconnect": "By the server, which closed the connection.",
}


@routes.get("/jobs/{job}/lookup")
def show(request: PageRequest) -> web.Response:
    url = request.text("url").strip()
    try:
        why = explain(load_job(request.job.folder.path), url) if url else None
    except JobError as error:
        return request.render("job/lookup.html", 400, url=url, why=None, error=str(error))
    location = _redirect(request.job.folder, why.records[-1]) if why and why.records else ""
    stored = only_in_storage(request.job.folder)
    return request.render("job/lookup.html", url=url, why=why, location=location, stored=stored)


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
        # The exchange would also say so of a body that is only longer than this page reads.
        truncated=_TRUNCATIONS.get(cut := (capture.original or entry).truncated, cut),
        location=_location(entry, exchange),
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
    return web.Response(body=content, headers=inert_headers(file_name(entry.url), exchange.mime))


def _redirect(folder: JobFolder, entry: IndexEntry) -> str:
    with suppress(JobError, OSError):  # its WARC may have been moved elsewhere
        if entry.status.startswith("3"):
            return _location(entry, read_capture(folder, entry, 0).exchange)
    return ""


def _location(entry: IndexEntry, exchange: Exchange) -> str:
    """Where a capture redirects to; empty if it does not."""
    target = exchange.header(b"location")
    is_redirect = target and exchange.status in REDIRECTS
    return (resolve_header(target, entry.url) or "") if is_redirect else ""


def _entry(request: PageRequest) -> IndexEntry:
    folder, place = request.job.folder, (request.text("warc"), request.text("offset"))
    require_local(folder, place[:1])
    own = {path.name.removesuffix(".open") for path in files_in(folder, folder.warcs, "*")}
    for entry in captures_by_any_method(folder, request.text("url")) if place[0] in own else ():
        if (entry.filename, entry.offset) == place:
            return entry
    raise NoSuchThing("This job has no such capture.")
