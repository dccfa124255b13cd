"""Looks up the browser's requests in the job's archive."""

from contextlib import suppress

from archivecrawl.common.errors import JobError
from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.urls import seen_key
from archivecrawl.common.warc.blocks import read_start
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.crawl.browser.requests import MAX_BODY, BrowserRequest
from archivecrawl.items import Exchange
from archivecrawl.job.archive.captures import captures_of, companion_of, read_capture
from archivecrawl.job.folder import JobFolder


def is_final_answer(status: int, truncated: str | None = None) -> bool:
    """Whether a response is the site's real answer, and not a mishap that may not happen again."""
    is_whole = not truncated or truncated == Truncation.LENGTH
    return is_whole and 0 < status < 500 and status not in (408, 429)


def find(
    folder: JobFolder, request: BrowserRequest, since: str = "", *, before: str = ""
) -> IndexEntry | None:
    """The latest real answer to a request, from the timestamp `since` on and `before` another."""
    # Index keys ignore the scheme, and a redirect from one to the other would never end.
    key = seen_key(request.url)
    for entry in reversed(captures_of(folder, request.indexed_url)):
        is_in_time = entry.timestamp >= since and (not before or entry.timestamp < before)
        is_same = is_in_time and seen_key(entry.url) == key
        is_final = is_final_answer(int(entry.status or 200), entry.truncated)
        is_usable = is_same and is_final and not entry.stand_in
        if is_usable and (
            not request.is_known_by_body or _body_sent(folder, entry) == request.body
        ):
            return entry
    return None


def _body_sent(folder: JobFolder, entry: IndexEntry) -> bytes:
    with suppress(JobError), companion_of(folder, entry, "request") as record:
        if record:
            return read_start(record, MAX_BODY).partition(b"\r\n\r\n")[2]
    return b""


def response(
    folder: JobFolder, request: BrowserRequest, since: str = "", *, before: str = ""
) -> Exchange | None:
    """The archived response. None also if its record is damaged, or its payload in another job."""
    try:
        if (entry := find(folder, request, since, before=before)) is None:
            return None
        stored = read_capture(folder, entry, MAX_BODY)
    except JobError:
        return None
    return stored.exchange if stored.original or entry.mime != REVISIT else None
