"""Makes captures of another spider's requests and responses."""

import logging
import re
import time
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadTimeoutError,
    IgnoreRequest,
    StopDownload,
)
from scrapy.http import Response

from archivecrawl.common.urls import authority, resolve
from archivecrawl.crawl.record_only.writers import WriterChain
from archivecrawl.fetch.http.handler import receive
from archivecrawl.fetch.reconstruct import reconstruct
from archivecrawl.items import Capture, Entry, Exchange, Hop, Status
from archivecrawl.job.archive.takedowns import FollowedTakedowns
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.secrets.tracker import Secrets
from archivecrawl.runtime.secrets.values import looks_like_session, passwords_in_body

logger = logging.getLogger(__name__)

_MAX_HOPS = 50
#: Meta keys: one that keeps a request out of the archive, and one for its record's ID.
DONT_ARCHIVE = "dont_archive"
RECORD_ID = "warc_record_id"

_REMOTE = ("http:", "https:", "ftp:", "s3:")
_PASSWORD_BOX = re.compile(rb"""type=["']?password\b""", re.IGNORECASE)
_MAX_LOGIN_PAGE = 1_000_000
_STATUSES = {
    CannotResolveHostError: Status.DNS_FAILED,
    DownloadConnectionRefusedError: Status.CONNECT_FAILED,
    DownloadTimeoutError: Status.TIMEOUT,
}


@dataclass(slots=True)
class Attempt:
    """What the handler leaves for the middleware.

    It is kept out of `meta`, which Scrapy copies, stores on disk and hands to callbacks.
    """

    #: Set by our handler, since a request first waits in the downloader's queue.
    started: float = 0
    exchange: Exchange | None = None
    annotations: list[str] = field(default_factory=list)


#: The requests that have reached the downloader, and are to be archived.
attempts: WeakKeyDictionary[Request, Attempt] = WeakKeyDictionary()


def entry_for(request: Request) -> Entry:
    """The request's place in the crawl, as far as Scrapy's own meta keys and headers tell it."""
    meta, url = request.meta, _resolved(request.url)
    redirects = meta.get("redirect_urls") or ()
    via = redirects[-1] if redirects else (request.headers.get(b"Referer") or b"").decode("latin-1")
    if depth := meta.get("depth"):
        hops = Hop.LINK * min(depth, _MAX_HOPS)
    elif meta.get("is_start_request"):
        hops = ""
    else:  # a component asked for it
        hops = Hop.PREREQUISITE if url.endswith("/robots.txt") else Hop.EMBED
    hops = (hops + Hop.REDIRECT * len(redirects))[-_MAX_HOPS:]
    return Entry(url, authority(url), 0, 0, url, hops, via and _resolved(via), "" if hops else url)


def _resolved(url: str) -> str:
    return resolve(url) or url.partition("#")[0]


class RecordingMiddleware(Component):
    """Archives each exchange before a redirect or a retry replaces it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._job = CrawlContext.of(crawler).job
        self._takedowns = FollowedTakedowns(self._job.folder)
        self._secrets = Secrets.of(crawler)
        self._has_jar = crawler.settings.getbool("COOKIES_ENABLED")

    def process_request(self, request: Request) -> None:
        is_withheld = request.url in self._takedowns.now().withheld
        if is_withheld and not entry_for(request).is_prerequisite:
            raise IgnoreRequest(f"It is taken down in {self._job.folder.takedowns_file}")
        if _is_wanted(request):
            attempts[request] = Attempt()
        elif request.url.startswith(_REMOTE):
            # A login that is kept out of the archive still gives a session to later requests.
            self._has_secret(request, entry_for(request))

    async def process_response(self, request: Request, response: Response) -> Response:
        # An ID copied with an earlier request's meta is not this response's.
        request.meta.pop(RECORD_ID, None)
        attempt = attempts.pop(request, None)
        if attempt is None and _is_wanted(request) and "cached" not in response.flags:
            attempt = Attempt()  # a middleware made the response
        if attempt:
            await self._record(request, attempt, response)
        elif request.url.startswith(_REMOTE) and request.url in self._secrets.sites:
            self._secrets.received(request.url, {k.lower(): v for k, v in response.headers.items()})
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        request.meta.pop(RECORD_ID, None)
        if attempt := attempts.pop(request, None):
            stopped = isinstance(exception, StopDownload) and getattr(exception, "response", None)
            await self._record(request, attempt, stopped or exception)

    async def _record(
        self, request: Request, attempt: Attempt, outcome: Response | Exception
    ) -> None:
        try:
            capture = await self._writers.write(lambda: self._capture(request, attempt, outcome))
        except Exception:
            # Whatever goes wrong here, the spider gets its response.
            logger.exception("Archiving %s failed", request)
            return
        if capture.record:
            request.meta[RECORD_ID] = capture.record_id

    def _capture(
        self, request: Request, attempt: Attempt, outcome: Response | Exception
    ) -> Capture:
        entry = entry_for(request)
        capture = Capture(entry, self._job.config_for(entry.url))
        capture.ended = time.time()
        capture.started = attempt.started or capture.ended - request.meta.get("download_latency", 0)
        capture.annotations += attempt.annotations
        if attempt.exchange:
            receive(capture, attempt.exchange)
        elif isinstance(outcome, Response):
            if truncated := reconstruct(capture, request, outcome).truncated:
                capture.annotations.append(truncated.annotation)
        else:
            status = _STATUSES.get(type(outcome), Status.CONNECTION_LOST)
            capture.fail(status, f"err={type(outcome).__name__}")
        capture.sends_secret = self._has_secret(request, entry)
        if exchange := capture.exchange:
            exchange.has_secret_body = bool(passwords_in_body(request.body))
            capture.sends_secret |= _is_login_page(exchange)
            if capture.sends_secret or entry.url in self._secrets.sites:
                self._secrets.sending(request)
                self._secrets.received(entry.url, exchange.headers)
        return capture

    def _has_secret(self, request: Request, entry: Entry) -> bool:
        """No setting says where a project's spider logs in, so its requests must tell."""
        if not self._has_jar or request.meta.get("dont_merge_cookies"):
            cookies = (request.headers.get(b"Cookie") or b"").decode("latin-1").split(";")
            if any(map(looks_like_session, cookies)):
                self._secrets.add_site(entry.url)
        return self._secrets.find_in(request, entry, is_spiders=True)

    @cached_property
    def _writers(self) -> WriterChain:
        writers = self._crawler.get_item_pipeline(WriterChain)
        assert writers
        return writers


def _is_login_page(exchange: Exchange) -> bool:
    """Many sites log in the very session that they began when they showed the form."""
    has_cookie = b"set-cookie" in exchange.headers or b"\nCookie:" in exchange.request
    is_page = has_cookie and exchange.mime == "text/html"
    return is_page and bool(_PASSWORD_BOX.search(exchange.content(_MAX_LOGIN_PAGE)))


def _is_wanted(request: Request) -> bool:
    meta = request.meta
    # With this key Scrapy's FTP handler gives a file's name for a body.
    skipped = meta.get(DONT_ARCHIVE) or meta.get("ftp_local_filename")
    return not skipped and request.url.startswith(_REMOTE)
