"""The page that frames a replay, and shows the capture's address and time above it."""

import secrets
from functools import cache
from importlib.resources import files
from urllib.parse import urlsplit

from aiohttp import web
from jinja2 import Environment, StrictUndefined, Template

from archivecrawl.common.warc.records import OPEN
from archivecrawl.tools.replay.grants import Grant
from archivecrawl.tools.replay.headers import SANDBOX


def viewer_page(grant: Grant, host: str, url: str, timestamp: str, back: str = "") -> web.Response:
    """`back` is the address that the job's name links to, if any."""
    timestamp = timestamp[:14] if timestamp.isascii() and timestamp.isdecimal() else ""
    own_host, nonce = grant.own_host(host), secrets.token_urlsafe()
    text = _template().render(
        job=grant.folder.name,
        back=back,
        url=url,
        timestamp=timestamp,
        prefix=grant.prefix,
        capture=grant.capture_path(url, timestamp),
        own_host=own_host,
        has_open_warc=any(grant.folder.warcs.glob(f"*{OPEN}")),
        sandbox=SANDBOX,
        nonce=nonce,
    )
    # `frame-src` also holds for each later navigation of the frame.
    sources = " ".join(grant.source(each) for each in (host, own_host) if each)
    policy = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
        f"img-src data:; frame-src {sources} blob:; connect-src {sources}; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    )
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer"}
    return web.Response(
        text=text, content_type="text/html", headers=headers | {"Cache-Control": "no-store"}
    )


def to_viewer(request: web.Request, grant: Grant, url: str, timestamp: str) -> web.Response:
    """Leads to the viewer from a capture that was opened outside its frame, as in a new tab.

    The last step is a refresh on the viewer's own host. A redirect would count as coming from the
    archived page, and the browser would leave out the console's cookie.
    """
    if grant.is_own_host(request.host):
        location = f"//{urlsplit(grant.viewer).netloc}{request.raw_path}"
        return web.Response(status=303, headers={"Location": location})
    headers = {
        "Refresh": f"0; url={grant.link(url, timestamp)}",
        "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    }
    return web.Response(text="", content_type="text/html", headers=headers)


@cache
def _template() -> Template:
    def source(name: str) -> str:
        return (files(__package__) / name).read_text(encoding="utf-8")

    parts = {"style": source("viewer.css"), "script": source("viewer.js")}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(source("viewer.html"), parts)
