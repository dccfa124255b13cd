"""What the handler leaves for the recorder, and the capture that is made of it.

Nothing of ours travels in a request's meta, which Scrapy copies, stores on disk and hands to
callbacks.
"""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from scrapy import Request

from archivecrawl.common.urls import authority, resolve
from archivecrawl.items import Entry, Exchange, Hop

_MAX_HOPS = 50


@dataclass(slots=True)
class Attempt:
    #: Only our handler knows, as a request first waits its turn in the downloader.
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
