"""Replays a job's captures, in a frame that keeps them away from the console."""

import asyncio

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.request import PageRequest
from archivecrawl.tools.console.security import AUTHENTICATOR
from archivecrawl.tools.replay.gateway import GATEWAY
from archivecrawl.tools.replay.grants import Grant
from archivecrawl.tools.replay.start import checked_url, first_url
from archivecrawl.tools.replay.viewer import viewer_page

routes = web.RouteTableDef()


@routes.get("/jobs/{job}/replay")
async def show(http: web.Request) -> web.Response:
    """Runs on the event loop, which owns the pywb processes."""
    request = await PageRequest.of(http)
    folder = await asyncio.to_thread(lambda: request.job.folder)
    typed = request.text("url")
    try:
        await http.app[GATEWAY].pywbs.url_for(folder)
        url = checked_url(typed) if typed else await asyncio.to_thread(first_url, folder)
    except JobError as error:
        return request.render("job/no_replay.html", 409, error=str(error))
    grant = _grant(request)
    return viewer_page(grant, http.host, url, request.text("at"), job_path(folder.name, "pages"))


def _grant(request: PageRequest) -> Grant:
    http, folder = request.http, request.job.folder
    authenticator = http.app[AUTHENTICATOR]
    session = authenticator.session(http) or authenticator.bearer
    viewer = f"//{http.host}{job_path(folder.name, 'replay')}"
    grant = session.replays.setdefault(viewer, Grant(folder, viewer, session.is_valid))
    http.app[GATEWAY].admit(grant)
    return grant
