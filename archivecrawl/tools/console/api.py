"""The JSON API."""

import asyncio
import tomllib
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from archivecrawl.common.errors import BadSettings, JobError
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.job import load_job
from archivecrawl.job.seeds.line import as_written
from archivecrawl.job.seeds.reader import Notice, all_or_none, read_seed_list
from archivecrawl.job.text import decode
from archivecrawl.tools.client import described
from archivecrawl.tools.console.documents import read_text, with_values
from archivecrawl.tools.console.hidden_urls import hide_urls
from archivecrawl.tools.console.job_config import save_config, with_tables
from archivecrawl.tools.console.jobs import ACTIONS, Jobs, editing, write_seeds
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.state import CONSOLE

routes = web.RouteTableDef()

_TOML = "application/toml"
_T = TypeVar("_T")


class SeedList(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The body of `PUT /api/jobs/NAME/seeds`."""

    #: As a list, or as the text of a seeds.txt.
    seeds: list[str] | str
    seeds_column: str = ""

    def read(self) -> tuple[list[str], list[str]]:
        """The seeds, and notices of what was read. Raises JobError if any line is bad."""
        text = self.seeds if isinstance(self.seeds, str) else "\n".join(self.seeds)
        said: list[Notice] = []
        seeds = all_or_none(
            lambda complain: read_seed_list(text, "seeds", complain, said.append, self.seeds_column)
        )
        return seeds, list(map(str, said))


class NewJob(SeedList, kw_only=True):
    """The body of `POST /api/jobs`."""

    name: str
    seeds: list[str] | str = ""
    profile: str | None = None
    #: As tables, or as the text of a job.toml.
    config: dict[str, Any] | str | None = None

    def config_text(self) -> str:
        text = self.config if isinstance(self.config, str) else with_tables("", self.config or {})
        return with_values(text, {("profile",): self.profile}) if self.profile else text


@routes.get("/api/jobs")
async def list_jobs(request: web.Request) -> web.Response:
    return await _answer(
        request, lambda jobs: [described(job.folder.name, s) for job, s in jobs.statuses()]
    )


@routes.get("/api/jobs/{job}")
async def show_job(request: web.Request) -> web.Response:
    name = request.match_info["job"]
    return await _answer(request, lambda jobs: described(name, jobs.named(name).status()))


@routes.post("/api/jobs")
async def create_job(request: web.Request) -> web.Response:
    new = await _body(request, NewJob, "name, seeds and perhaps profile or config")

    def create(jobs: Jobs) -> dict[str, Any]:
        (seeds, notices), config = new.read(), new.config_text()
        if not (seeds or layer_from_toml(config, "config").get("seeds")):
            raise JobError("Give at least one seed URL in `seeds`.", code="bad_seeds")
        if new.config is None:
            job = jobs.create(new.name, seeds, new.profile or "default", {})
        else:
            with jobs.drafting(new.name) as draft:
                # The files that the settings may name cannot be there yet.
                save_config(draft, config, even_so=True)
                write_seeds(draft, seeds)
            job = jobs.named(new.name)
        return described(new.name, job.status()) | {"notices": notices}

    response = await _answer(request, create, status=201)
    response.headers["Location"] = f"/api{job_path(new.name)}"
    return response


@routes.get("/api/jobs/{job}/config")
async def show_config(request: web.Request) -> web.Response:
    jobs, name = request.app[CONSOLE].jobs, request.match_info["job"]
    text = await asyncio.to_thread(lambda: read_text(jobs.named(name).folder.config_file))
    if _TOML in request.headers.get("Accept", ""):
        return web.Response(text=hide_urls(text), content_type=_TOML)
    return await _answer(request, lambda _: _tables(text))


@routes.put("/api/jobs/{job}/config")
@routes.patch("/api/jobs/{job}/config")
async def set_config(request: web.Request) -> web.Response:
    given: str | dict[str, Any]
    if request.method == "PUT" and request.content_type == _TOML:
        given = decode(await request.read(), "job.toml")
    else:
        given = await _body(request, dict[str, Any], "the tables of a job.toml")

    def save(jobs: Jobs) -> dict[str, Any]:
        folder = jobs.named(request.match_info["job"]).folder
        with editing(folder):
            below = read_text(folder.config_file) if request.method == "PATCH" else ""
            text = given if isinstance(given, str) else with_tables(below, given)
            save_config(folder, text, even_so=request.query.get("force") == "true")
        return _tables(text)

    return await _answer(request, save)


@routes.get("/api/jobs/{job}/seeds")
async def show_seeds(request: web.Request) -> web.Response:
    def read(jobs: Jobs) -> dict[str, Any]:
        folder = jobs.named(request.match_info["job"]).folder
        column = load_job(folder.path).config.seeds_column
        seeds = SeedList(seeds=read_text(folder.seeds_file), seeds_column=column).read()[0]
        return {"seeds": list(map(as_written, seeds))}

    return await _answer(request, read)


@routes.put("/api/jobs/{job}/seeds")
async def set_seeds(request: web.Request) -> web.Response:
    given = await _body(request, SeedList, "seeds")

    def save(jobs: Jobs) -> dict[str, Any]:
        folder, (seeds, notices) = jobs.named(request.match_info["job"]).folder, given.read()
        with editing(folder):
            write_seeds(folder, seeds)
        return {"count": len(seeds), "notices": notices}

    return await _answer(request, save)


@routes.post(f"/api/jobs/{{job}}/{{action:{'|'.join(ACTIONS)}}}")
async def control_job(request: web.Request) -> web.Response:
    name, action = request.match_info["job"], ACTIONS[request.match_info["action"]]
    return await _answer(request, lambda jobs: described(name, action(jobs.named(name))))


async def _body(request: web.Request, kind: type[_T], expected: str) -> _T:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise JobError(f"Expected JSON with {expected}. {error}", code="bad_json") from None


async def _answer(
    request: web.Request, work: Callable[[Jobs], Any], status: int = 200
) -> web.Response:
    return web.json_response(
        await asyncio.to_thread(work, request.app[CONSOLE].jobs), status=status
    )


def _tables(text: str) -> dict[str, Any]:
    """A job.toml as it is written, with its dates as text."""
    try:
        return dict(msgspec.to_builtins(tomllib.loads(hide_urls(text))))
    except tomllib.TOMLDecodeError as error:
        raise BadSettings(f"job.toml: not valid TOML: {error}") from None
