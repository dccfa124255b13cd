"""Serves one job on loopback, for `archivecrawl replay`."""

import asyncio

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.replay.gateway import Gateway
from archivecrawl.tools.replay.grants import Grant
from archivecrawl.tools.replay.start import checked_url, first_url
from archivecrawl.tools.replay.viewer import viewer_page
from archivecrawl.tools.serving import listening, until_interrupted

_MAX_REQUEST = 20_000_000


async def serve(folder: JobFolder, typed_url: str, port: int) -> None:
    gateway, grant = Gateway(), Grant(folder)
    app = web.Application(client_max_size=_MAX_REQUEST)
    gateway.attach(app)
    gateway.admit(grant)

    async def view(request: web.Request) -> web.Response:
        if grant.is_own_host(request.host):
            raise web.HTTPForbidden
        try:
            url = checked_url(request.query.get("url") or start)
        except JobError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        if "text/html" not in request.headers.get("Accept", ""):
            # A client such as curl has no use for a frame.
            return web.Response(status=303, headers={"Location": grant.capture_path(url)})
        return viewer_page(grant, request.host, url, request.query.get("at", ""))

    async def explain(request: web.Request) -> web.Response:
        raise web.HTTPForbidden(text="Open the whole link that `archivecrawl replay` printed.")

    app.add_routes([web.get(f"/{grant.key}", view), web.get("/", explain)])
    async with listening(app, "127.0.0.1", port) as (_, port):
        await gateway.pywbs.url_for(folder)
        start = checked_url(typed_url) if typed_url else await asyncio.to_thread(first_url, folder)
        if not captures_of(folder, start):
            raise JobError(f"{folder.name} has no capture of {start}: `archivecrawl why` says why.")
        grant.viewer = f"http://127.0.0.1:{port}/{grant.key}"
        print(f"Replaying {folder.name} at {grant.link(start)}\nCtrl-C ends it.", flush=True)
        await until_interrupted()
