"""`fetch.private_addresses`: no page may steer the crawler into its operator's network."""

import asyncio
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec.structs import replace
from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import authority, hostname, origin
from archivecrawl.common.urls.addresses import is_private
from archivecrawl.items import AttemptAborted, Capture, Entry, Status, capture_of, is_address
from archivecrawl.job.archive.captures import captures_of, read_capture
from archivecrawl.job.job import Job
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext, job_of
from archivecrawl.runtime.resolver import is_localhost, overridden_address, proxy_resolves_names
from archivecrawl.runtime.secrets.sites import fetch_tables


class PrivateAddressMiddleware(Component):
    """Narrows `capture.addresses`, the only ones that the fetch connects to.

    A redirect is a capture of its own, and so is robots.txt, so each passes here.
    """

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._job, self._control = context.job, context.control
        self._has_alerted = False

    async def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or capture.url.startswith("dns:"):
            return
        # A name that a proxy resolves has no addresses, and only its spelling can give it away.
        addresses = capture.addresses or _written_addresses(hostname(capture.url))
        public = [address for address in addresses if not is_private(address)]
        entry, setting = capture.entry, capture.config.fetch.private_addresses
        if len(public) == len(addresses):
            entry.from_private = False
        elif setting == "allow" or (setting == "auto" and await self._may_lead_inward(entry)):
            entry.from_private = not public
        else:
            capture.addresses, entry.from_private = public, False
            if not public:
                self._alert(capture, addresses[0])
                raise AttemptAborted(
                    Status.BLOCKED_BY_SETTING, f"fetch.private_addresses:{addresses[0]}"
                )

    async def _may_lead_inward(self, entry: Entry) -> bool:
        job = self._job
        if entry.from_private:
            return True
        if entry.is_seed or (entry.is_login_step and _is_login_host(entry.url, job)):
            return is_private_seed(entry.url, job)
        # An entry that a patch has made from a log, or that an older release queued, does not say
        # where its page came from. The page's name or its record does.
        if not entry.via.startswith(("http:", "https:", "ftp:")):
            return False
        if is_private_seed(entry.via, job):
            return True
        has_private_seed = bool(entry.seed) and is_private_seed(entry.seed, job)
        return has_private_seed and await asyncio.to_thread(_came_from_private, entry.via, job)

    def _alert(self, capture: Capture, address: str) -> None:
        if not self._has_alerted:
            self._has_alerted = True
            self._control.alert(
                f"{capture.url[:200]} was refused: it leads to the private address {address}. If "
                'that is meant, set fetch.private_addresses = "allow". crawl.log shows any others.'
            )


class PrivateLinkExtractor(Component):
    """Keeps a public page's link to a private address from marking that URL as seen."""

    def __init__(self, crawler: Crawler) -> None:
        self._job = job_of(crawler)
        self._is_refused = lru_cache(maxsize=4096)(self._would_be_refused)

    def extract(self, document: Any) -> None:
        capture: Capture = document.capture
        if capture.entry.from_private or not capture.links:
            return
        own = f"{origin(capture.url)}/"
        for number, link in enumerate(capture.links):
            if not link.url.startswith(own) and self._is_refused(f"{origin(link.url)}/"):
                capture.links[number] = replace(link, is_provisional=True)

    def _would_be_refused(self, url: str) -> bool:
        is_auto = self._job.config_for(url).fetch.private_addresses == "auto"
        return is_auto and is_private_seed(url, self._job)


def _is_login_host(url: str, job: Job) -> bool:
    logins = (login for table in fetch_tables(job.config) for login in table.logins)
    return any(authority(url) == authority(login.url) for login in logins)


def _came_from_private(url: str, job: Job) -> bool:
    with suppress(JobError):
        for entry in [each for each in captures_of(job.folder, url) if each.url == url][-1:]:
            address = read_capture(job.folder, entry, 0).record["WARC-IP-Address"]
            return bool(address) and is_private(address)
    return False


def is_private_seed(url: str, job: Job) -> bool:
    """Judges by the URL and `fetch.resolve` only, since anyone can point a DNS name inward."""
    name, fetch = hostname(url), job.config_for(url).fetch
    is_mapped = fetch.resolve and not proxy_resolves_names(fetch.proxy)
    address = overridden_address(name, fetch) if is_mapped else None
    return any(map(is_private, [address] if address else _written_addresses(name)))


def _written_addresses(name: str) -> list[str]:
    if is_localhost(name):
        return ["127.0.0.1"]
    return [name] if (name[-1:].isdigit() or ":" in name) and is_address(name) else []
