"""Help and About."""

import platform
import shutil
from importlib.metadata import version

from aiohttp import web

from archivecrawl import __version__
from archivecrawl.common.status import Status
from archivecrawl.tools.console.request import PageRequest, Routes

routes = Routes()


@routes.get("/help")
def show_help(request: PageRequest) -> web.Response:
    return request.render("help.html", statuses=list(Status))


@routes.get("/about")
def show_about(request: PageRequest) -> web.Response:
    directory = request.console.jobs.directory
    versions = {"archivecrawl": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("Scrapy", "warcio", "aiohttp")}
    free = shutil.disk_usage(directory).free
    return request.render("about.html", versions=versions, directory=directory, free=free)
