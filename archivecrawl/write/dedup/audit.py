"""Finds the hosts that answer 304 for what has changed, by fetching a few of their URLs whole."""

import asyncio
import random
import re
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace
from scrapy.crawler import Crawler

from archivecrawl.frontier.factory import order_class
from archivecrawl.frontier.revisit import RevisitOrder
from archivecrawl.frontier.scheduler import frontier_of
from archivecrawl.items import Entry, Exchange
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.dedup.digest_index import ADD_DISTRUSTED, ADD_UNCHANGED, DigestIndex
from archivecrawl.write.dedup.verifier import LARGE_BYTES

#: The two kinds of URL that are judged apart, as a site's program and its file server often differ.
PAGES, FILES = "pages", "files"
#: Conditions that no archived response meets, so that a 304 to them is false.
UNMET_CONDITIONS = {
    b"If-None-Match": b'"archivecrawl-check"',
    b"If-Modified-Since": b"Fri, 02 Jan 1970 00:00:00 GMT",
}

#: A host's first URLs are checked, and later a sample.
_FIRST_CHECKS = {PAGES: 3, FILES: 1}
_SAMPLED_AFTER = 10
_CHECK_EVERY = 20
_MAX_HOSTS = 100_000
_MAX_BYTES = 1_000_000
_PAGE_TYPES = re.compile(r"html|json|[/+](?:rss|atom)|/xml")
_MARKUP = re.compile(
    rb"<(?:(script|style)\b.*?(?:</\1|\Z)[^>]*+>?|!--.*?(?:-->|\Z)|[^>]*+>?)", re.I | re.S
)
_LINK = re.compile(rb"""(?:href|src)=["']?+([^"'\s>#]*+)""", re.I)


class Audit:
    """Says which URLs to check, and keeps the verdicts for the job's later runs."""

    def __init__(self, crawler: Crawler, index: DigestIndex) -> None:
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self._store, self._alert = context.store, context.control.alert
        self._run_id = context.worker.run.id
        self._index = index
        # By host and kind: the checks that were answered, and the URLs considered.
        self._checked: Counter[tuple[str, str]] = Counter()
        self._seen: Counter[tuple[str, str]] = Counter()
        #: Makes each run check other URLs.
        self._phase = random.randrange(_CHECK_EVERY)
        #: This worker's own verdicts, which the ledger has only after the next commit.
        self._distrusted: set[tuple[str, str]] = set()
        # The revisit order refetches each URL anyway, and would do so twice for a second entry.
        self._revisits = issubclass(order_class(context.job), RevisitOrder)

    def distrusts(self, host: str, kind: str) -> bool:
        return (host, kind) in self._distrusted or self._index.distrusts(host, kind)

    def is_due(self, host: str, kind: str, size: int) -> bool:
        """Whether to check a host's next URL. A large one is checked only if no other has been."""
        if len(self._seen) >= _MAX_HOSTS:
            self._seen.clear()
            self._checked.clear()
        self._seen[host, kind] += 1
        seen, checked = self._seen[host, kind], self._checked[host, kind]
        if size > LARGE_BYTES:
            return not checked
        is_sampled = seen > _SAMPLED_AFTER and seen % _CHECK_EVERY == self._phase
        return checked < _FIRST_CHECKS[kind] or is_sampled

    def count_check(self, host: str, kind: str) -> None:
        self._checked[host, kind] += 1

    def keep_unchanged(self, entry: Entry, kind: str) -> None:
        """Keeps a URL whose 304 was believed, to be fetched again if its host is found out."""
        if self._revisits:
            return
        if (entry.host, kind) in self._distrusted:
            self._fetch_again([entry])
        else:
            row = (entry.host, kind, entry.url, self._run_id, entry)
            self._store.ledger.stage(ADD_UNCHANGED, row)

    async def distrust(self, host: str, kinds: Iterable[str], evidence: str) -> None:
        if not (new := [kind for kind in kinds if (host, kind) not in self._distrusted]):
            return
        self._alert(
            f"{host} answers 304 for what may have changed: {evidence}. Its {' and '.join(new)} "
            "are fetched whole from now on, as are those that it called unchanged in this run."
        )
        for kind in new:
            self._distrusted.add((host, kind))
            self._store.ledger.stage(ADD_DISTRUSTED, (host, kind))
        await self._store.checkpoints.commit()
        for kind in new:
            for entries in self._index.unchanged(host, kind, self._run_id):
                self._fetch_again(entries)
                await asyncio.sleep(0)

    def _fetch_again(self, entries: list[Entry]) -> None:
        """Queues entries under new keys, because the frontier has seen their URLs."""
        frontier_of(self._crawler).add(
            replace(entry, key=f"whole:{entry.url}", priority=0, due=0, attempts=0)
            for entry in entries
        )


def kind_of(response: Exchange) -> str:
    return PAGES if _PAGE_TYPES.search(response.mime) else FILES


def has_changed(archived: Exchange, fetched: Exchange) -> bool:
    """Whether two responses with different payloads differ in more than their compression.

    Of HTML only the text and the links count, since nonces and tokens differ with every request.
    """
    responses = (archived, fetched)
    if "html" in fetched.mime:
        return _text_and_links(archived) != _text_and_links(fetched)
    is_compressed = any(each.header(b"content-encoding") for each in responses)
    return not is_compressed or archived.content(_MAX_BYTES) != fetched.content(_MAX_BYTES)


def _text_and_links(page: Exchange) -> tuple[list[bytes], list[bytes]]:
    html = page.content(_MAX_BYTES)
    return _MARKUP.sub(b" ", html).split(), _LINK.findall(html)
