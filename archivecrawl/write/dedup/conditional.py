"""Conditional requests, for URLs whose archived response can stand in for a 304."""

import asyncio
from email.utils import parsedate
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from archivecrawl.common.errors import JobError
from archivecrawl.common.http.spool import IN_MEMORY
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.warc.digests import algorithm_of, digest_of, normalized
from archivecrawl.items import Capture, Exchange, capture_of, is_from_seed
from archivecrawl.job.archive.captures import read_record, resolved
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.job.state.runs import all_runs
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.scrapy_internals import responsetypes
from archivecrawl.write.dedup.audit import (
    FILES,
    PAGES,
    UNMET_CONDITIONS,
    Audit,
    has_changed,
    kind_of,
)
from archivecrawl.write.dedup.deduplicator import Deduplicator
from archivecrawl.write.dedup.original import Original, original_in
from archivecrawl.write.dedup.verifier import LARGE_BYTES

_CONFLICTING_HEADERS = (b"If-None-Match", b"If-Modified-Since", b"Range")


class _Earlier(NamedTuple):
    #: The URL's own response, without its body.
    head: Exchange
    original: Original
    size: int


class ConditionalMiddleware(Component):
    """Sends an archived response's validators. After a 304, that is `capture.original`."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._dedup = Deduplicator.of(crawler)
        self._audit = Audit(crawler, self._dedup.index)
        #: The captures that are fetched whole, to show whether their hosts' 304s are true.
        self._checks: WeakKeyDictionary[Capture, _Earlier] = WeakKeyDictionary()
        self._sent: WeakKeyDictionary[Capture, _Earlier] = WeakKeyDictionary()
        #: The URLs whose 304 was of another response than the archived one.
        self._doubted = RecentSet()
        # A job's first run would look up every URL, and find none, unless it fetches them again.
        config = context.job.config
        visits_once = not config.frontier.may_revisit
        is_first = len(all_runs(context.job.folder)) == 1 and not config.dedup.sources
        self._may_know_urls = not (is_first and visits_once and not config.frontier.use)

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or not (self._may_know_urls and _is_eligible(capture, request)):
            return
        earlier = None if capture.url in self._doubted else self._earlier(capture.url)
        if not earlier or any(name in request.headers for name in _CONFLICTING_HEADERS):
            return
        headers, host, kind = conditions(earlier.head), capture.entry.host, kind_of(earlier.head)
        # A date alone misses an older page that is put back, and a crawl needs a seed's links.
        is_enough = b"If-None-Match" in headers or (headers and not is_from_seed(capture.hops))
        if not is_enough or self._audit.distrusts(host, kind):
            return
        if not self._audit.is_due(host, kind, earlier.size):
            request.headers.update(headers)
            self._sent[capture] = earlier
            return
        self._checks[capture] = earlier
        # The browser's requests have no queue to go back to after a false 304.
        if capture.from_frontier:
            request.headers.update({name: UNMET_CONDITIONS[name] for name in headers})

    async def process_response(self, request: Request, response: Response) -> Response:
        capture = capture_of(request)
        if capture and (checked := self._checks.pop(capture, None)):
            await self._conclude_check(capture, checked)
        if capture is None or response.status != 304 or not (earlier := self._sent.get(capture)):
            return response
        if _contradicts(response.headers, earlier.head):
            self._doubted.add(capture.url)
            capture.put_back()
            raise capture.defer()
        limit = capture.config.extract.max_size
        try:
            if earlier.size > LARGE_BYTES:
                whole = await asyncio.to_thread(self._read_back, earlier.original, limit)
            else:
                whole = self._read_back(earlier.original, limit)
        except JobError as error:
            self._dedup.verifier.found_damaged(earlier.original, error, capture.url)
            capture.put_back()
            raise capture.defer() from None
        capture.original = resolved(earlier.head, whole)
        capture.mime, capture.digest = capture.original.mime, earlier.original.digest
        self._dedup.confirmed[capture] = earlier.original
        self._audit.keep_unchanged(capture.entry, kind_of(earlier.head))
        return _as_if_sent(response, capture.original)

    async def _conclude_check(self, capture: Capture, earlier: _Earlier) -> None:
        host, kind, url = capture.entry.host, kind_of(earlier.head), hide_passwords(capture.url)
        if capture.status == 304 and capture.from_frontier:
            evidence = f"it did so for {url} when asked about a version that never existed"
            await self._audit.distrust(host, (PAGES, FILES), evidence)
            capture.put_back()
            raise capture.defer()
        if capture.status != 200 or not (fetched := capture.exchange):
            return
        may_differ = not fetched.truncated and fetched.payload.digest != earlier.original.digest
        is_comparable = may_differ and _would_be_confirmed(earlier.head, fetched)
        if is_comparable and await asyncio.to_thread(self._has_changed, earlier, fetched):
            evidence = f"{url} has changed, and its ETag or date does not show that"
            await self._audit.distrust(host, (kind,), evidence)
        self._audit.count_check(host, kind)

    def _has_changed(self, earlier: _Earlier, fetched: Exchange) -> bool:
        if _has_digest(fetched, earlier.original.digest):
            return False
        try:
            archived = resolved(earlier.head, self._read_back(earlier.original, LARGE_BYTES))
        except JobError:
            # A damaged record says nothing of the host, and this capture takes its place.
            return False
        return has_changed(archived, fetched)

    def _earlier(self, url: str) -> _Earlier | None:
        if not (last := self._dedup.last_capture(url)):
            return None
        try:
            own = holder = read_record(self._dedup.path_of(last.file), last.offset, 0)
            if own[0].type == "revisit":
                path = self._dedup.path_of(last.original_file)
                holder = read_record(path, last.original_offset, 0)
        except JobError:
            return None
        (record, head), (original_record, first) = own, holder
        original = original_in(original_record, first.status, first.headers, last.original_file)
        # An original from an ARC file has no digest but its revisit's.
        original = replace(original, digest=original.digest or record["WARC-Payload-Digest"])
        is_right = record.url == url and record["WARC-Payload-Digest"] == original.digest
        # A 304 replays with the head of the record that holds the payload, whatever its URL.
        is_alike = first.header(b"content-type") == head.header(b"content-type")
        if not (is_right and is_alike) or self._dedup.verifier.is_damaged(original):
            return None
        return _Earlier(head, original, int(original_record["Content-Length"]))

    def _read_back(self, original: Original, limit: int) -> Exchange:
        path = self._dedup.path_of(original.file)
        _, whole = read_record(path, original.offset or 0, limit)
        if not whole.truncated and not _has_digest(whole, original.digest):
            raise JobError(f"{path}, offset {original.offset}: the payload digest is wrong")
        return whole


def _has_digest(exchange: Exchange, label: str) -> bool:
    spools = (exchange.payload, exchange.body)
    if any(spool.digest == label for spool in spools) or not (algorithm := algorithm_of(label)):
        return True
    return any(digest_of(algorithm, spool.chunks()) == normalized(label) for spool in spools)


def _as_if_sent(not_modified: Response, original: Exchange) -> Response:
    """The response that a cache would give, for the callbacks and middlewares that read it."""
    stored = {name: values for name, values in original.headers.items() if name != b"set-cookie"}
    headers = Headers(stored)
    headers.update({n: v for n, v in not_modified.headers.items() if not n.startswith(b"Content-")})
    return responsetypes.from_mimetype(original.mime)(
        not_modified.url,
        status=original.status,
        headers=headers,
        body=original.payload.read() if original.payload.size <= IN_MEMORY else b"",
        flags=[*not_modified.flags, "not-modified"],
        ip_address=not_modified.ip_address,
    )


def _is_eligible(capture: Capture, request: Request) -> bool:
    dedup = capture.config.dedup
    # A spider's own request is sent as it was made, and robots.txt is read from its body.
    is_exempt = capture.entry.request_data is not None or capture.entry.is_prerequisite
    return dedup.enabled and dedup.conditional and request.method == "GET" and not is_exempt


def conditions(earlier: Exchange) -> dict[bytes, bytes]:
    modified = earlier.header(b"last-modified")
    # It may have changed again within that second (RFC 9110, section 8.8.2.2). Some servers make
    # the entity tag of the same time.
    date = earlier.header(b"date")
    if modified and (modified == date or _is_after(modified, date)):
        return {}
    headers = {b"If-None-Match": earlier.header(b"etag"), b"If-Modified-Since": modified}
    return {name: value for name, value in headers.items() if value}


def _is_after(one: bytes, other: bytes) -> bool:
    first, second = (parsedate(each.decode("latin-1")) for each in (one, other))
    return bool(first and second and first > second)


def _would_be_confirmed(earlier: Exchange, fetched: Exchange) -> bool:
    """Whether a server that goes by its own validators would have answered 304."""
    ours, theirs = earlier.header(b"etag"), fetched.header(b"etag")
    if ours and theirs:
        return ours.removeprefix(b"W/") == theirs.removeprefix(b"W/")
    ours, theirs = earlier.header(b"last-modified"), fetched.header(b"last-modified")
    return bool(ours) and (ours == theirs or _is_after(ours, theirs))


def _contradicts(headers: Headers, earlier: Exchange) -> bool:
    """The strongest validator that both have decides, as in a cache (RFC 9111, section 4.3.4)."""
    for name in (b"etag", b"last-modified"):
        if (theirs := headers.get(name)) and (ours := earlier.header(name)):
            return theirs.removeprefix(b"W/") != ours.removeprefix(b"W/")
    return False
