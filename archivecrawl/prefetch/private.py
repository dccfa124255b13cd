"""`fetch.private_addresses`: no page may steer the crawler into its operator's network."""

from collections.abc import Iterable
from itertools import chain
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.items import Capture, Refusal, Status, capture_of
from archivecrawl.items.notes import is_address
from archivecrawl.job.job import Job
from archivecrawl.job.seeds import seed_urls
from archivecrawl.resolver import is_localhost, overridden_address
from archivecrawl.state.amendments import Add, Amendment
from archivecrawl.state.worker import Worker
from archivecrawl.urls import hostname
from archivecrawl.urls.addresses import is_private


class PrivateAddressMiddleware:
    """Narrows `capture.addresses`, the only ones that the fetch connects to.

    A redirect is a capture of its own, and so is robots.txt, so each passes here.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._worker = Worker.of(crawler)
        # The seeds may be millions, and are read only when a private address turns up.
        self._unread: list[Iterable[str]] = [self._worker.run.seeds()]
        self._has_private_seed = False
        self._has_alerted = False
        crawler.signals.connect(self._amended, signals.amended)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or capture.url.startswith("dns:"):
            return
        # Behind a proxy a name has no addresses, and only its spelling can give it away.
        addresses = capture.addresses or _written_addresses(hostname(capture.url))
        if not any(map(is_private, addresses)) or self._allows(capture):
            return
        capture.addresses = [address for address in addresses if not is_private(address)]
        if not capture.addresses:
            self._alert(capture, addresses[0])
            raise Refusal(Status.BLOCKED_BY_SETTING, f"fetch.private_addresses:{addresses[0]}")

    def _allows(self, capture: Capture) -> bool:
        setting = capture.config.fetch.private_addresses
        if setting == "auto" and not self._has_private_seed:
            seeds, self._unread = seed_urls(chain.from_iterable(self._unread)), []
            self._has_private_seed = any(is_private_seed(url, self._worker.job) for url in seeds)
        return setting == "allow" or (setting == "auto" and self._has_private_seed)

    def _alert(self, capture: Capture, address: str) -> None:
        if not self._has_alerted:
            self._has_alerted = True
            self._worker.alert(
                f"{capture.url[:200]} was refused: it leads to the private address {address}. If "
                'that is meant, set fetch.private_addresses = "allow". crawl.log shows any others.'
            )

    def _amended(self, amendment: Amendment) -> None:
        if isinstance(amendment, Add) and not self._has_private_seed:
            self._unread.append(amendment.seeds)


def is_private_seed(url: str, job: Job) -> bool:
    """By the operator's word alone. DNS is not asked, since anyone can point a name inward."""
    name, fetch = hostname(url), job.config_for(url).fetch
    address = overridden_address(name, fetch) if fetch.resolve else None
    return any(map(is_private, [address] if address else _written_addresses(name)))


def _written_addresses(name: str) -> list[str]:
    if is_localhost(name):
        return ["127.0.0.1"]
    return [name] if (name[-1:].isdigit() or ":" in name) and is_address(name) else []
