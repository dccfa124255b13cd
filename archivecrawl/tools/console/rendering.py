"""Makes pages from templates, in which every value is escaped."""

import time
from datetime import datetime
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from aiohttp import web
from jinja2 import Environment, FunctionLoader, StrictUndefined

from archivecrawl.common.status import meaning
from archivecrawl.common.units import counted, duration, size
from archivecrawl.postprocess.reports.text import began
from archivecrawl.tools.client import LIVE
from archivecrawl.tools.console.readable import readable

_DEFAULTS: dict[str, Any] = {
    "signed_in": True,
    "notices": (),
    "path": "",
    "error": "",
    "errors": {},
    "upload": None,
}


def job_path(name: str, page: str = "", **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value not in ("", None)})
    return f"/jobs/{quote(name, safe='')}" + (page and f"/{page}") + (given and f"?{given}")


def moment(when: float | str | datetime) -> str:
    """From seconds since the epoch, or a run's fourteen digits."""
    if isinstance(when, str):
        return began(when)
    seconds = when.timestamp() if isinstance(when, datetime) else when
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def _source(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


_templates = Environment(
    loader=FunctionLoader(_source),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(job_path=job_path, LIVE=LIVE, now=time.time)
_templates.filters.update(
    size=size,
    duration=duration,
    meaning=meaning,
    moment=moment,
    number="{:,}".format,
    rate="{:,.1f}".format,
    counted=counted,
    readable=readable,
)


def render(template: str, http_status: int = 200, /, **values: Any) -> web.Response:
    text = _templates.get_template(template).render(_DEFAULTS | values)
    body = text.encode(errors="replace")
    return web.Response(body=body, status=http_status, content_type="text/html", charset="utf-8")
