"""Serves archived content so that a browser saves it or shows it as a picture, never runs it."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from archivecrawl.tools.console.jobs import NoSuchThing
from archivecrawl.tools.console.request import PageRequest

#: Formats that can hold no script. SVG is not one.
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")


def inert_headers(name: str, mime: str = "") -> dict[str, str]:
    return {
        "Content-Type": mime if mime in PICTURES else "application/octet-stream",
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }


def download(request: PageRequest, offered: Iterable[Path]) -> web.StreamResponse:
    """The name in the request only chooses among the files offered, and is never made a path."""
    name = request.http.match_info["file"]
    for path in offered:
        if path.name == name:
            return web.FileResponse(path, headers=inert_headers(name))
    raise NoSuchThing(f"This job has no file called {name[:200]!r}.")
