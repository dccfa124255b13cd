"""DNS as a prerequisite: a `dns:` URL that is fetched, retried and archived like any other."""

import time

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.http.spool import Spool
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import hostname
from archivecrawl.items import (
    CAPTURE,
    AttemptAborted,
    Capture,
    Exchange,
    Status,
    capture_of,
    is_address,
    known_addresses,
)
from archivecrawl.runtime.interruption import Interruption
from archivecrawl.runtime.resolver import (
    DnsResolver,
    Resolution,
    Unresolved,
    overridden_address,
    proxy_resolves_names,
)

#: An answer holds this long, or for its TTL if that is longer.
_VALID_SECONDS = 6 * 3600
_FAILURE_SECONDS = 600


class DnsMiddleware:
    """Gives a capture the addresses that it may connect to, or defers it until they are known."""

    def __init__(self) -> None:
        self._checked = RecentSet()

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or capture.url.startswith("dns:"):
            return
        name = hostname(capture.url)
        if not is_address(name):
            if proxy_resolves_names(request.meta.get("proxy", capture.config.fetch.proxy)):
                return  # there may be no DNS here
            saved = capture.host_data.get(f"dns:{name}")
            if saved is None or saved["expires"] < time.time() or self._is_overruled(name, capture):
                raise capture.defer(capture.entry.prerequisite(f"dns:{name}", "dns"))
        capture.addresses = known_addresses(capture.host_data, name)
        if not capture.addresses:
            raise AttemptAborted(Status.DNS_PREREQUISITE_FAILED)

    def _is_overruled(self, name: str, capture: Capture) -> bool:
        """`fetch.resolve` may have changed for a resume, so a saved address is checked once."""
        config = capture.config.fetch
        if not (config.resolve and self._checked.add(f"{capture.entry.host} {name}")):
            return False
        address = overridden_address(name, config)
        return bool(address) and known_addresses(capture.host_data, name) != [address]


class DnsHandler(BaseDownloadHandler):
    """Resolves a `dns:` URL, and saves the addresses in `host_data`."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._resolver = DnsResolver()
        self._interruption = Interruption(crawler)

    async def download_request(self, request: Request) -> Response:
        capture: Capture = request.meta[CAPTURE]
        name = capture.url.removeprefix("dns:")
        capture.started = time.time()
        try:
            with self._interruption:
                resolution = await self._resolver.resolve(name, capture.config.fetch)
        except Unresolved as error:
            # An old answer is better than none.
            _save(capture, known_addresses(capture.host_data, name), _FAILURE_SECONDS)
            raise AttemptAborted(Status.DNS_FAILED, f"err={error}") from None
        finally:
            capture.ended = time.time()
        _save(capture, resolution.addresses, max(_VALID_SECONDS, resolution.ttl))
        capture.receive(_as_exchange(resolution, capture.started))
        if resolution.source:
            capture.annotations.append(resolution.source)
        return Response(request.url)


def _save(capture: Capture, addresses: list[str], validity: float) -> None:
    capture.host_data_updates[capture.url] = {
        "addresses": addresses,
        "expires": time.time() + validity,
    }


def _as_exchange(resolution: Resolution, when: float) -> Exchange:
    lines = [time.strftime("%Y%m%d%H%M%S", time.gmtime(when)), *resolution.records]
    block = Spool("".join(f"{line}\n" for line in lines).encode())
    return Exchange(
        Status.DNS_SUCCESS, block, block, address=resolution.nameserver, block_type="text/dns"
    )
