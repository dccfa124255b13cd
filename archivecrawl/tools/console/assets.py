"""The console's styles, scripts and icon."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath

from aiohttp import web

from archivecrawl.postprocess.reports.charts import stylesheet

routes = web.RouteTableDef()

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def _assets() -> dict[str, bytes]:
    own = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}
    return own | {"charts.css": stylesheet().encode()}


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
