"""Routes page requests to handlers, which are plain functions that run in threads."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self, TypeVar
from urllib.parse import quote

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.tools.client import JobClient
from archivecrawl.tools.console.errors import status_for
from archivecrawl.tools.console.jobs import NoSuchThing
from archivecrawl.tools.console.refusals import FieldError
from archivecrawl.tools.console.rendering import job_path, render
from archivecrawl.tools.console.security import AUTHENTICATOR, Session
from archivecrawl.tools.console.state import CONSOLE
from archivecrawl.tools.console.uploads import Upload, upload_in

PageHandler = Callable[["PageRequest"], web.StreamResponse]
_P = TypeVar("_P", bound=PageHandler)


class PageRequest:
    """What a page handler gets: the form, the job and run, and ways to render or redirect."""

    def __init__(self, request: web.Request, fields: Mapping[str, Any]) -> None:
        self.http = request
        self.console = request.app[CONSOLE]
        #: The form that was sent or, for a GET, the query.
        self.fields = fields
        #: Why the form was refused, while its page is made again.
        self.refusal: JobError | OSError | None = None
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

    def typed(self, name: str, default: object = "") -> str:
        """What a field is to show: what was sent in it, if it was sent."""
        return self.text(name) if name in self.fields else str(default)

    @cached_property
    def upload(self) -> Upload | None:
        return upload_in(self.fields)

    @property
    def is_refresh(self) -> bool:
        """Whether live.js asks, and so will show only the parts that are marked `data-live`."""
        return "X-Refresh" in self.http.headers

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
            values["failed_to_start"] = status.state == "failed" and self.job.failed_to_start
        notices: list[tuple[str, str]] = []
        # A background refresh shows no notices, so it must not use them up.
        if not self.is_refresh:
            notices, self._session.notices = self._session.notices, []
        usual: dict[str, Any] = {"path": self.http.path, "notices": notices, "typed": self.typed}
        if self.refusal:
            http_status, usual["errors"] = status_for(self.refusal), self.errors
            notices += [("bad", message)] if (message := str(self.refusal)) else []
            with suppress(FieldError):
                usual["upload"] = self.upload
        return render(template, http_status, **usual | values)

    @property
    def errors(self) -> dict[str, str]:
        """What was wrong with the refused form, by field."""
        return self.refusal.errors if isinstance(self.refusal, FieldError) else {}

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

    def __init__(self) -> None:
        super().__init__()
        self._paths: dict[PageHandler, str] = {}

    def get(self, path: str, **options: Any) -> Callable[[_P], _P]:
        return self._adding("GET", path, None, options)

    def post(
        self, path: str, *, form_page: PageHandler | None = None, **options: Any
    ) -> Callable[[_P], _P]:
        """If the handler raises an error, `form_page` shows it, with all that was typed."""
        return self._adding("POST", path, form_page, options)

    def _adding(
        self, method: str, path: str, form_page: PageHandler | None, options: dict[str, Any]
    ) -> Callable[[_P], _P]:
        def add(page: _P) -> _P:
            async def handler(http: web.Request) -> web.StreamResponse:
                return await asyncio.to_thread(_answer, page, await PageRequest.of(http), form_page)

            self.append(web.route(method, path, handler, **options))
            self._paths[page] = path
            if form_page and (home := self._paths[form_page]) != path:
                # A refused form leaves its own address in the browser, which may be asked for.
                self.append(web.get(path, partial(_redirect, home)))
            return page

        return add


async def _redirect(path: str, http: web.Request) -> web.StreamResponse:
    names = {name: quote(value, safe="") for name, value in http.match_info.items()}
    return web.Response(status=303, headers={"Location": path.format(**names)})


def _answer(
    page: PageHandler, request: PageRequest, form_page: PageHandler | None = None
) -> web.StreamResponse:
    try:
        return page(request)
    except NoSuchThing:
        raise
    except (JobError, OSError) as error:
        if form_page:
            request.refusal = error
            return _answer(form_page, request)
        if request.http.method == "POST" and "Referer" in request.http.headers:
            return request.go_back(str(error), "bad")
        if "job" in request.http.match_info:
            return request.render("job/error.html", status_for(error), error=str(error))
        raise
