"""Lets a secret travel only over verified TLS, or where the operator wrote `http://`."""

import asyncio
from collections.abc import Iterable
from itertools import chain

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl import signals
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.urls import authority, origin
from archivecrawl.fetch.http.failures import UNVERIFIED
from archivecrawl.fetch.http.request import LOGIN_BODY
from archivecrawl.items import AttemptAborted, Capture, Status, capture_of
from archivecrawl.job.job import Job
from archivecrawl.job.secrets import is_secret_header, secret_headers
from archivecrawl.job.seeds.line import Schemeless
from archivecrawl.job.seeds.reader import ignore, seed_urls
from archivecrawl.job.state.amendments import Add, Amendment
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.secrets.sites import fetch_tables
from archivecrawl.runtime.secrets.tracker import Secrets

_WITHHELD = "secretsWithheld"


class SecretsMiddleware(Component):
    """Withholds or tracks a request's secrets. It follows every middleware that adds a header."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._alert = context.control.alert
        self._secrets = Secrets.of(crawler)
        self._secrets.sites.add_cookie_domains(cookie_file_domains(context.job))
        # The seeds may be millions, and are read only when a secret is about to go in clear.
        self._unread: list[Iterable[str]] = [context.job.seeds(ignore)]
        self._http_seeds: set[str] = set()
        self._reading = asyncio.Lock()
        self._reported = RecentSet(1000)
        crawler.signals.connect(self._amended, signals.amended)

    async def process_request(self, request: Request) -> None:
        if (capture := capture_of(request)) is None:
            return
        entry, secrets = capture.entry, self._secrets
        if entry.is_login_step:
            secrets.add_site(capture.url)
        is_http = capture.url.startswith("http:")
        names = self._jobs_secrets(request, capture) if is_http and secrets.sites else []
        if names and not await self._may_go_in_clear(capture.url):
            _withhold(names, request, capture)
        # The headers of a page's own requests hold nothing that the page does not show.
        if not entry.context.startswith("browser:"):
            is_spiders = entry.request_data is not None
            if secrets.find_in(request, entry, is_spiders=is_spiders):
                capture.sends_secret = True
                if is_http:
                    secrets.allow_in_clear(capture.url)
        if capture.url in secrets.sites:
            secrets.sending(request)
            capture.sends_secret |= bool(
                entry.is_login_step
                or LOGIN_BODY in request.meta
                or self._jobs_secrets(request, capture)
                or any(map(is_secret_header, request.headers))
            )

    def process_response(self, request: Request, response: Response) -> Response:
        capture = capture_of(request) if self._secrets.sites else None
        if capture and capture.exchange and capture.url in self._secrets.sites:
            self._secrets.received(capture.url, capture.exchange.headers)
            if _WITHHELD in capture.annotations and response.status not in REDIRECTS:
                self._alert_once(
                    capture,
                    f"{capture.url[:200]} was fetched without the site's secrets, which would have "
                    f"gone in clear. To send them there, add {origin(capture.url)}/ as a seed.",
                )
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        capture = capture_of(request)
        if capture and isinstance(exception, AttemptAborted) and UNVERIFIED in exception.annotation:
            # The host is not down, and another try would end the same.
            exception.status = Status.OTHER_PREREQUISITE_FAILED
            self._alert_once(
                capture,
                f"No secret was sent for {origin(capture.url)}, as a certificate could not be "
                f"verified ({exception.annotation.partition(':')[2]}). To trust it, get the "
                "certificate, or its authority's, from the administrator, save it in the job's "
                'folder in PEM format, and set fetch.ca_file = "NAME.pem".',
            )

    def _jobs_secrets(self, request: Request, capture: Capture) -> list[str]:
        """The names of the secret headers that the job's settings or its cookies have added."""
        names = secret_headers(capture.config.fetch.headers)
        has_session = b"Cookie" in request.headers and capture.url in self._secrets.sites
        # Cookies that a spider gives to a request are its own to send.
        return [*names, "Cookie"] if has_session and not request.cookies else names

    async def _may_go_in_clear(self, url: str) -> bool:
        if self._secrets.sites.allows_in_clear(url):
            return True
        async with self._reading:
            while self._unread:
                unread, self._unread = self._unread, []
                self._http_seeds |= await asyncio.to_thread(_http_sites, unread)
        return authority(url).removeprefix("www.") in self._http_seeds

    def _alert_once(self, capture: Capture, message: str) -> None:
        if self._reported.add(origin(capture.url)):
            self._alert(message)

    def _amended(self, amendment: Amendment) -> None:
        if isinstance(amendment, Add):
            self._unread.append(set(amendment.seeds).difference(amendment.schemeless))


def cookie_file_domains(job: Job) -> set[str]:
    files = {table.cookie_file for table in fetch_tables(job.config)} - {""}
    if not files:
        return set()
    from archivecrawl.fetch.cookies.cookie_file import read_cookie_file  # slow to import

    cookies = (cookie for file in files for cookie in read_cookie_file(job.folder.path / file))
    return {cookie.domain for cookie in cookies}


def _http_sites(seeds: list[Iterable[str]]) -> set[str]:
    urls = seed_urls(s for s in chain.from_iterable(seeds) if not isinstance(s, Schemeless))
    return {authority(url).removeprefix("www.") for url in urls if url.startswith("http:")}


def _withhold(names: list[str], request: Request, capture: Capture) -> None:
    for name in names:
        request.headers.pop(name, None)
    # The site would answer with a new session, which must not replace the real one.
    request.meta["dont_merge_cookies"] = True
    capture.annotations.append(_WITHHELD)
