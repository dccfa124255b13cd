"""The JSON API."""

import asyncio
from collections.abc import Callable
from typing import Any

import msgspec
from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.seeds.reader import Notice, all_or_none, read_seed_list
from archivecrawl.tools.client import described
from archivecrawl.tools.console.jobs import ACTIONS, Jobs
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.state import CONSOLE

routes = web.RouteTableDef()


class NewJob(msgspec.Struct, forbid_unknown_fields=True):
    """The body of `POST /api/jobs`."""

    name: str
    #: As a list, or as the text of a seeds.txt.
    seeds: list[str] | str
    profile: str | None = None
    seeds_column: str = ""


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
    try:
        new = msgspec.json.decode(await request.read(), type=NewJob)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise JobError(f"Expected JSON with name, seeds and perhaps profile. {error}") from None

    def create(jobs: Jobs) -> dict[str, Any]:
        text = new.seeds if isinstance(new.seeds, str) else "\n".join(new.seeds)
        said: list[Notice] = []
        seeds = all_or_none(
            lambda complain: read_seed_list(text, "seeds", complain, said.append, new.seeds_column)
        )
        if not seeds:
            raise JobError("seeds: give at least one seed URL.")
        job = jobs.create(new.name, seeds, new.profile or "default", {})
        return described(new.name, job.status()) | {"notices": list(map(str, said))}

    response = await _answer(request, create, status=201)
    response.headers["Location"] = f"/api{job_path(new.name)}"
    return response


@routes.post(f"/api/jobs/{{job}}/{{action:{'|'.join(ACTIONS)}}}")
async def control_job(request: web.Request) -> web.Response:
    name, action = request.match_info["job"], ACTIONS[request.match_info["action"]]
    return await _answer(request, lambda jobs: described(name, action(jobs.named(name))))


async def _answer(
    request: web.Request, work: Callable[[Jobs], Any], status: int = 200
) -> web.Response:
    return web.json_response(
        await asyncio.to_thread(work, request.app[CONSOLE].jobs), status=status
    )
