"""Assembles the console's application, and serves it with its static files."""

import asyncio
import os
import secrets
import ssl
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePath
from urllib.parse import quote

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.postprocess.reports.charts import read_resource
from archivecrawl.tools.console import api, metrics, pages
from archivecrawl.tools.console.engine import routes as engine
from archivecrawl.tools.console.errors import explain_errors
from archivecrawl.tools.console.security import (
    AUTHENTICATOR,
    MAX_REQUEST,
    Authenticator,
    add_headers,
    authorize,
)
from archivecrawl.tools.console.state import CONSOLE, ConsoleState
from archivecrawl.tools.launcher import TOKEN_VARIABLE
from archivecrawl.tools.replay.gateway import Gateway
from archivecrawl.tools.serving import listening, until_interrupted

routes = web.RouteTableDef()

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
#: Pages are made in threads, most of whose time goes in waiting for a disk or a crawl.
_THREADS = 32


@cache
def _assets() -> dict[str, bytes]:
    own = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}
    return own | {"charts.css": read_resource("charts.css").encode()}


@routes.get("/static/{file}", name="asset")
async def asset(request: web.Request) -> web.Response:
    name = request.match_info["file"]
    if name not in _assets():
        raise web.HTTPNotFound
    return web.Response(
        body=_assets()[name],
        content_type=_TYPES[PurePath(name).suffix],
        charset="utf-8",
        headers={"Cache-Control": "max-age=300"},
    )


def serve(
    directory: Path, address: str, port: int, hosts: Iterable[str], tls: ssl.SSLContext | None
) -> None:
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    token = given or secrets.token_urlsafe(24)
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise JobError(f"Cannot use {directory} for jobs: {error.strerror}") from None
    app = web.Application(middlewares=[explain_errors, authorize], client_max_size=MAX_REQUEST)
    app[CONSOLE] = ConsoleState(directory.resolve())
    app[AUTHENTICATOR] = Authenticator(token, [address, *hosts])
    Gateway().attach(app)
    app.on_response_prepare.append(add_headers)
    app.add_routes([*api.routes, *engine.routes, *metrics.routes, *routes, *pages.all_routes()])
    asyncio.run(_run(app, address, port, tls, "" if given else token))


async def _run(
    app: web.Application, address: str, port: int, tls: ssl.SSLContext | None, made_token: str
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    async with listening(app, address, port, tls) as (address, port):
        url = _url("https" if tls else "http", address, port)
        print(_greeting(app[CONSOLE], url, made_token), flush=True)
        polling = asyncio.create_task(app[CONSOLE].poll_jobs())
        await until_interrupted()
        polling.cancel()


def _url(scheme: str, address: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"


def _greeting(console: ConsoleState, url: str, made_token: str) -> str:
    lines = [f"The console for {console.jobs.directory} is at {url}"]
    if made_token:
        # After the `#`, the token is sent to no server and is in no server's log.
        lines += [f"Token: {made_token}", f"Or open {url}sign-in#{quote(made_token)}"]
    else:
        lines.append(f"Sign in with the token in {TOKEN_VARIABLE}.")
    return "\n".join([*lines, "Ctrl-C ends the console. Crawls go on without it."])
