"""The routes under `/engine`. As in Heritrix, a POST is answered by a redirect to a status."""

import asyncio
import heapq
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from html import escape
from itertools import chain, islice
from pathlib import Path, PurePath
from urllib.parse import quote

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.state.logs import whole_lines
from archivecrawl.postprocess.reports.heritrix import REPORT_FILES
from archivecrawl.tools.console.documents import read_text
from archivecrawl.tools.console.downloads import inert_headers
from archivecrawl.tools.console.engine import files, new_jobs
from archivecrawl.tools.console.engine.formats import prefers, rendered
from archivecrawl.tools.console.engine.job_actions import JobActions
from archivecrawl.tools.console.engine.states import JobState
from archivecrawl.tools.console.engine.status import engine_status, job_status, job_url
from archivecrawl.tools.console.hidden_urls import hide_urls
from archivecrawl.tools.console.jobs import NoSuchThing, Unsupported
from archivecrawl.tools.console.request import PageRequest
from archivecrawl.tools.console.security import ENGINE
from archivecrawl.tools.console.state import CONSOLE

routes = web.RouteTableDef()

_Handler = Callable[[PageRequest], web.StreamResponse]

_JOB = f"{ENGINE}/job/{{job}}"
_SLASH, _PATH = "{slash:/?}", "{path:(?:/.*)?}"
_TEXT = "text/plain; charset=utf-8"
_TYPES = dict.fromkeys((".log", ".txt", ".toml", ".csv", ".seeds", ".schedule"), _TEXT) | {
    ".cxml": "application/xml; charset=utf-8",
    ".json": "application/json",
}
_LINES_AT_ONCE = 1000


def _threaded(method: str, path: str) -> Callable[[_Handler], _Handler]:
    """Adds a route whose handler runs in a thread."""

    def add(handler: _Handler) -> _Handler:
        async def answer(http: web.Request) -> web.StreamResponse:
            return await asyncio.to_thread(handler, await PageRequest.of(http))

        routes.route(method, path)(answer)
        return handler

    return add


@_threaded("GET", ENGINE)
@_threaded("GET", f"{ENGINE}/")
def show_engine(request: PageRequest) -> web.Response:
    document = engine_status(request.console.jobs, _origin(request.http) + ENGINE)
    return rendered(request.http, "engine", document)


@_threaded("POST", ENGINE)
@_threaded("POST", f"{ENGINE}/")
def act_on_engine(request: PageRequest) -> web.Response:
    jobs = request.console.jobs
    match request.text("action"):
        case "create":
            new_jobs.create(jobs, request.text("createpath"), request.text("profile"))
        case "add":
            new_jobs.add(jobs, request.text("addpath") or request.text("path"))
        case "rescan":
            new_jobs.rescan(jobs)
        case other:
            raise JobError(f"action: expected one of create, add, rescan, not {other[:50]!r}.")
    return _see_other(request, ENGINE)


@_threaded("GET", _JOB + _SLASH)
def show_job(request: PageRequest) -> web.Response:
    state = JobState(request.job.folder, request.job.status())
    return rendered(request.http, "job", job_status(state, _origin(request.http) + ENGINE))


@_threaded("POST", _JOB + _SLASH)
def act_on_job(request: PageRequest) -> web.Response:
    jobs, job, action = request.console.jobs, request.job, request.text("action")
    if "copyTo" in request.fields:
        name = request.text("copyTo")
        new_jobs.copy(jobs, job.folder, name, as_profile=request.text("asProfile") == "on")
        return _see_other(request, job_url(ENGINE, name))
    JobActions(jobs, job).perform(action, request.text("checkpoint").strip())
    return _see_other(request, ENGINE if action == "delete" else job_url(ENGINE, job.folder.name))


@_threaded("GET", f"{_JOB}/report/{{report}}")
def show_report(request: PageRequest) -> web.Response:
    job, name = request.job.folder.name, request.http.match_info["report"]
    if name not in REPORT_FILES:
        raise NoSuchThing(f"There is no {name[:50]}. The reports are {', '.join(REPORT_FILES)}.")
    path = f"{files.LATEST}/reports/{REPORT_FILES[name]}"
    return _see_other(request, f"{job_url(ENGINE, job)}/jobdir/{path}")


@routes.get(f"{_JOB}/jobdir{_PATH}")
@routes.get(f"{ENGINE}/jobsdir{_PATH}")
async def get_file(http: web.Request) -> web.StreamResponse:
    jobs, name = http.app[CONSOLE].jobs, http.match_info.get("job")
    start = partial(files.jobs_directory, jobs)
    if name:
        start = partial(files.job_directory, await asyncio.to_thread(jobs.named, name))
    path = http.match_info["path"]
    found = await asyncio.to_thread(files.find, start, path)
    if isinstance(found, dict):
        return _listing(http, found)
    wanted = PurePath(path)
    headers = inert_headers(wanted.name)
    headers["Content-Type"] = _TYPES.get(wanted.suffix, headers["Content-Type"])
    # A backup of job.toml has `.toml` in the middle of its name.
    if ".toml" in wanted.suffixes:
        text = await asyncio.to_thread(read_text, found[0])
        return web.Response(body=hide_urls(text).encode(), headers=headers)
    if len(found) == 1:
        return web.FileResponse(found[0], headers=headers)
    response = web.StreamResponse(headers=headers)
    await response.prepare(http)
    lines = _joined(wanted.name, found) if http.method == "GET" else iter(())
    with suppress(ConnectionError):
        while text := await asyncio.to_thread("".join, islice(lines, _LINES_AT_ONCE)):
            await response.write(text.encode())
    return response


@routes.put(f"{_JOB}/jobdir/{{path:.*}}")
async def put_file(http: web.Request) -> web.Response:
    job = await asyncio.to_thread(http.app[CONSOLE].jobs.named, http.match_info["job"])
    await asyncio.to_thread(files.put, job, http.match_info["path"], await http.read())
    return web.Response()


@routes.route("*", f"{_JOB}/{{what:script|beans}}{_PATH}")
async def refuse_scripting(http: web.Request) -> web.Response:
    raise Unsupported(
        "Scripting and the bean browser are not supported: archivecrawl runs no Java, Groovy or "
        "other script. Files are listed under jobdir/, the action directory adds URLs, and "
        "action=delete deletes a job."
    )


@routes.route("*", f"{ENGINE}/anypath{_PATH}")
async def refuse_any_path(http: web.Request) -> web.Response:
    raise Unsupported("anypath is not supported. A job's own files are under its jobdir/.")


def _origin(http: web.Request) -> str:
    is_secure = http.secure or http.headers.get("X-Forwarded-Proto") == "https"
    return f"{'https' if is_secure else 'http'}://{http.host}"


def _see_other(request: PageRequest, path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": _origin(request.http) + path})


def _listing(http: web.Request, entries: dict[str, files.Entry]) -> web.Response:
    """A folder as a list of URLs, or as a page of links."""
    base = _origin(http) + http.rel_url.raw_path.rstrip("/")
    names = [name + "/" * callable(entry) for name, entry in sorted(entries.items())]
    urls = {name: f"{base}/{quote(name, errors='surrogateescape')}" for name in names}
    if prefers(http, "text/uri-list", over="text/html"):
        text, kind = "".join(f"{url}\r\n" for url in urls.values()), "text/uri-list"
    else:
        links = (f'<a href="{escape(url)}">{escape(name)}</a><br>\n' for name, url in urls.items())
        text = f"<!doctype html>\n<title>{escape(http.path)}</title>\n{''.join(links)}"
        kind = "text/html"
    return web.Response(body=text.encode(errors="replace"), content_type=kind, charset="utf-8")


def _joined(log: str, parts: list[Path]) -> Iterator[str]:
    """The workers' parts of a log. The lines of crawl.log begin with their time, and are merged."""
    each = [whole_lines([part]) for part in parts]
    return iter(heapq.merge(*each)) if log == "crawl.log" else chain(*each)
