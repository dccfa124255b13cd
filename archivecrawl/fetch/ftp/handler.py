"""The archive spider's download handler for FTP."""

import asyncio
import re
from contextlib import closing, suppress
from urllib.parse import quote, unquote_to_bytes

from scrapy import Request
from scrapy.http import Headers

from archivecrawl.common.http.spool import Spool
from archivecrawl.common.urls import target
from archivecrawl.fetch.auth.http_auth import credential_for
from archivecrawl.fetch.ftp.session import Broken, Declined, FtpSession
from archivecrawl.fetch.http.connection import failure_status
from archivecrawl.fetch.http.failures import ConnectFailed, cause_of
from archivecrawl.fetch.http.handler import HttpHandler
from archivecrawl.fetch.http.route import Route
from archivecrawl.fetch.http.signal_listener import signal_listener
from archivecrawl.fetch.reconstruct import media_type
from archivecrawl.items import AttemptAborted, Capture, Exchange, Hop, Link, Status

_UNIX = rb"(?P<kind>[-dl])[-a-zA-Z]{9}.{1,100}? \w{3} [ \d]?\d {1,2}(?:\d\d?:\d\d|\d{4}) "
_WINDOWS = rb"\d\d-\d\d-\d{2,4} ++\d\d:\d\d(?:[AP]M)? ++(?:<DIR> ++|\d++ )"
_LINE = re.compile(rb"^(?:%s|%s)(?P<name>[^\r\n]++)" % (_UNIX, _WINDOWS), re.MULTILINE)
_ANONYMOUS = b"anonymous", b"archivecrawl@"
_ENDS_COMMAND = re.compile(rb"[\r\n\0]")
#: RFC 1738's transfer mode. Everything is fetched as binary.
_TYPE_CODE = re.compile(r";type=[aid]$", re.IGNORECASE)
_MAX_LISTING_BYTES = 16_000_000
#: What a browser leaves unescaped in a path, so that a name and a link to it are one URL.
_PLAIN_IN_PATH = "!$&'()*+,:;=@[]"


def listed_names(listing: bytes) -> list[bytes]:
    """The names on lines laid out like Unix's `ls -l` or Windows's `dir`."""
    return [
        line["name"].partition(b" -> ")[0] if line["kind"] == b"l" else line["name"]
        for line in _LINE.finditer(listing)
    ]


class FtpHandler(HttpHandler):
    """Fetches files and listings as `resource` records. With an HTTP proxy, it uses HTTP."""

    lazy = True

    async def _fetch(self, request: Request, capture: Capture, route: Route) -> Exchange:
        if route.forwarder:
            return await super()._fetch(request, capture, route)
        config = capture.config.fetch
        login = credential_for(capture.url, config) or _ANONYMOUS
        # A path starts from the directory that the login leads to (RFC 1738).
        path = unquote_to_bytes(target(_bare(capture.url))[1:])
        if _ENDS_COMMAND.search(b"".join([*login, path])):
            raise AttemptAborted(Status.UNFETCHABLE, "ftp:lineBreak")
        deadline = asyncio.get_running_loop().time() + config.max_time
        with closing(FtpSession(self._connector, config.timeout, deadline)) as session:
            try:
                await session.open(route, capture.addresses)
            except (OSError, UnicodeError) as error:
                raise ConnectFailed(cause_of(error)) from error
            try:
                await session.log_in(*login)
                return await self._file_or_listing(session, path, request, capture)
            except Declined as declined:
                raise AttemptAborted(_http_status(declined.code), f"ftp:{declined.code}") from None
            except Broken as broken:
                raise AttemptAborted(failure_status(broken.by)) from None

    async def _file_or_listing(
        self, session: FtpSession, path: bytes, request: Request, capture: Capture
    ) -> Exchange:
        if path and not path.endswith(b"/"):
            try:
                kind = media_type(_bare(capture.url))
                return await self._receive(session, b"RETR " + path, kind, request, capture)
            except Declined as declined:
                if declined.code < 500:
                    raise
        if path:
            await session.enter(path)
        exchange = await self._receive(session, b"LIST", "text/plain", request, capture)
        if not exchange.truncated:
            capture.links += await _entries(session, capture, exchange.content(_MAX_LISTING_BYTES))
        return exchange

    async def _receive(
        self, session: FtpSession, command: bytes, kind: str, request: Request, capture: Capture
    ) -> Exchange:
        body, limit = Spool(directory=self._context.worker.directory), capture.config.fetch.max_size
        listener = signal_listener(self.crawler, request)

        def take(data: bytes) -> bool:
            if listener and not body.size:
                capture.status = 200
                listener.announce(Headers({b"Content-Type": kind}), None)
            piece = data[: limit - body.size] if limit else data
            body.write(piece)
            return len(piece) == len(data) and (listener is None or listener.payload(piece))

        cut_by = await session.transfer(command, take)
        if cut_by and not body.size:
            raise Broken(cut_by)
        return Exchange(
            200,
            body,
            body,
            address=session.address,
            truncated=cut_by,
            record_type="resource",
            block_type=kind,
        )


def _bare(url: str) -> str:
    return _TYPE_CODE.sub("", url.partition("?")[0])


async def _entries(session: FtpSession, capture: Capture, listing: bytes) -> list[Link]:
    """Uses both LIST, which can have any layout, and NLST, which may leave directories out."""
    names = bytearray()

    def take(data: bytes) -> bool:
        names.extend(data)
        return len(names) <= _MAX_LISTING_BYTES

    with suppress(Declined):  # as some servers answer for an empty directory
        if await session.transfer(b"NLST", take):
            capture.annotations.append("ftp:namesCut")
            del names[names.rfind(b"\n") + 1 :]
    base = _bare(capture.url).removesuffix("/")
    lines = [*bytes(names).splitlines(), *listed_names(listing[: listing.rfind(b"\n") + 1])]
    found = dict.fromkeys(line.removesuffix(b"/").rpartition(b"/")[2] for line in lines)
    return [
        Link(f"{base}/{quote(name, _PLAIN_IN_PATH)}", Hop.LINK, "ftp/listing")
        for name in found
        if name not in (b"", b".", b"..")
    ]


def _http_status(code: int) -> int:
    """Retries, robots.txt and the reports all go by HTTP's statuses."""
    if code in (332, 530, 532):
        return 401
    return 503 if 400 <= code < 500 else 404 if code >= 550 else 501
