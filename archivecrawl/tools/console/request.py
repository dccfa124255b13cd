"""Routes page requests to handlers, which are plain functions that run in threads."""

import asyncio
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self, TypeVar

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.tools.client import JobClient
from archivecrawl.tools.console.errors import status_for
from archivecrawl.tools.console.jobs import NoSuchThing
from archivecrawl.tools.console.rendering import job_path, render
from archivecrawl.tools.console.security import AUTHENTICATOR, Session
from archivecrawl.tools.console.state import CONSOLE

PageHandler = Callable[["PageRequest"], web.StreamResponse]
_P = TypeVar("_P", bound=PageHandler)


class PageRequest:
    """What a page handler gets: the form, the job and run, and ways to render or redirect."""

    def __init__(self, request: web.Request, fields: Mapping[str, Any]) -> None:
        self.http = request
        self.console = request.app[CONSOLE]
        #: The form that was sent or, for a GET, the query.
        self.fields = fields
        self._session = request.app[AUTHENTICATOR].session(request) or Session()

    @classmethod
    async def of(cls, request: web.Request) -> Self:
        try:
            return cls(request, await request.post() if request.method == "POST" else request.query)
        except (ValueError, LookupError, AssertionError):
            raise web.HTTPBadRequest(text="The form could not be read.") from None

    def text(self, name: str) -> str:
        value = self.fields.get(name, "")
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def number(self, name: str) -> int | None:
        text = self.text(name).strip()
        return int(text) if text.isdecimal() and len(text) < 18 else None

    @cached_property
    def job(self) -> JobClient:
        return self.console.jobs.named(self.http.match_info["job"])

    @cached_property
    def run(self) -> Run | None:
        """The run that the request names, or else the newest."""
        runs = {run.id: run for run in all_runs(self.job.folder)}
        if not (wanted := self.text("run")):
            return runs[max(runs)] if runs else None
        if wanted not in runs:
            raise NoSuchThing(f"{self.job.folder.name} has no run {wanted[:50]!r}.")
        return runs[wanted]

    def render(self, template: str, http_status: int = 200, /, **values: Any) -> web.Response:
        if "job" in self.http.match_info:
            status = self.job.status()
            has_more = status.state == "finished" and self.job.has_more(status)
            values |= {"job": self.job.folder.name, "status": status, "has_more": has_more}
        notices: list[tuple[str, str]] = []
        # A background refresh shows no notices, so it must not use them up.
        if "X-Refresh" not in self.http.headers:
            notices, self._session.notices = self._session.notices, []
        return render(template, http_status, path=self.http.path, notices=notices, **values)

    def go(self, path: str, notice: str = "", kind: str = "good") -> web.Response:
        if notice:
            self._session.notices = [*self._session.notices[-4:], (kind, notice)]
        return web.Response(status=303, headers={"Location": path})

    def go_to_job(self, page: str = "", notice: str = "") -> web.Response:
        return self.go(job_path(self.job.folder.name, page), notice)

    def go_back(self, notice: str = "", kind: str = "good") -> web.Response:
        own = f"://{self.http.host}"
        return self.go(
            own_path(self.http.headers.get("Referer", "").partition(own)[2]), notice, kind
        )


def own_path(path: str) -> str:
    """The path, if a browser would take it for one of the console's; otherwise the first page."""
    is_own = path.startswith("/") and path[1:2] not in "/\\" and path.isascii()
    return path if is_own and path.isprintable() else "/"


class Routes(list[web.RouteDef]):
    """A route table whose decorators run each handler in a thread."""

    def get(self, path: str, **options: Any) -> Callable[[_P], _P]:
        return self._adding("GET", path, options)

    def post(self, path: str, **options: Any) -> Callable[[_P], _P]:
        return self._adding("POST", path, options)

    def _adding(self, method: str, path: str, options: dict[str, Any]) -> Callable[[_P], _P]:
        def add(page: _P) -> _P:
            async def handler(request: web.Request) -> web.StreamResponse:
                return await asyncio.to_thread(_answer, page, await PageRequest.of(request))

            self.append(web.route(method, path, handler, **options))
            return page

        return add


def _answer(page: PageHandler, request: PageRequest) -> web.StreamResponse:
    try:
        return page(request)
    except NoSuchThing:
        raise
    except (JobError, OSError) as error:
        if request.http.method == "POST" and "Referer" in request.http.headers:
            return request.go_back(str(error), "bad")
        if "job" in request.http.match_info:
            return request.render("job/error.html", status_for(error), error=str(error))
        raise
