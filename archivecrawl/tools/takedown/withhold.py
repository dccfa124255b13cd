"""Adds a take-down, or its undoing, to a job's audit log."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls.parts import without_userinfo
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.archive.captures import captures_among
from archivecrawl.job.archive.takedowns import (
    Event,
    UrlSet,
    log_event,
    refuse_during_erase,
    takedowns_of,
)
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.seeds.line import bare, seed_url
from archivecrawl.job.state.logs import log_time
from archivecrawl.tools.takedown.copies import copies_of
from archivecrawl.tools.takedown.torn import torn_copies

MAX_REASON = 2000


def request_for(written: str, *, prefix: bool, reason: str, by: str) -> Event:
    """A take-down that has not been logged yet. Takes the URL as one would write a seed."""
    url = seed_url(bare(written))
    if not url:
        raise JobError(f"{written[:200]!r} is not a URL.")
    if url.endswith("*"):
        raise JobError("A * is no wildcard here. Leave it out, and take the URL down as a prefix.")
    reason = " ".join("".join(c if c.isprintable() else " " for c in reason).split())
    if len(reason) > MAX_REASON:
        raise JobError(f"The reason may have up to {MAX_REASON:,} characters.")
    url, now = without_userinfo(url), log_time(time.time())
    return Event(time=now, action="takedown", url=url, prefix=prefix, reason=reason, by=by)


def standing(folder: JobFolder, request: Event) -> Event | None:
    """The take-down of the same URL or prefix that is in force, if any."""
    events = takedowns_of(folder).withheld.events
    return next((event for event in events if event.target == request.target), None)


def with_reason(folder: JobFolder, request: Event) -> Event:
    """A request without a reason has that of its take-down, if it repeats one."""
    if not (reason := request.reason or (standing(folder, request) or request).reason):
        raise JobError("A take-down needs a reason, for the audit log.")
    return replace(request, reason=reason)


def take_down(folder: JobFolder, request: Event) -> Event:
    """Logs the take-down, unless it is in force already and for the same reason."""
    request, earlier = with_reason(folder, request), standing(folder, request)
    event = concerning(folder, request, captures_among(folder, UrlSet([request])))
    if not earlier or earlier.reason != event.reason:
        log_event(folder, event)
    return event


def undo(folder: JobFolder, request: Event) -> Event:
    refuse_during_erase(folder)
    withheld = takedowns_of(folder).withheld
    if not (event := standing(folder, request)):
        if other := withheld.last_event(request.url):
            how = "as a prefix, with --prefix" if other.prefix else "alone, without --prefix"
            raise JobError(f"{other.url} was taken down {how}. Undo it in the same way.")
        raise JobError(f"{request.url} is not taken down in {folder.name}.")
    others = UrlSet(each for each in withheld.events if each is not event)
    released = [each for each in captures_among(folder, UrlSet([event])) if each.url not in others]
    event = replace(concerning(folder, request, released), action="undo", copies=())
    log_event(folder, event)
    return event


def concerning(folder: JobFolder, event: Event, captures: Sequence[IndexEntry]) -> Event:
    """The event as of now, with the count, the WARCs and the copies of these captures."""
    return replace(
        event,
        time=log_time(time.time()),
        captures=len(captures),
        warcs=tuple(sorted({each.filename for each in captures})),
        copies=(*copies_of(folder, captures), *torn_copies(folder, UrlSet([event]))),
    )
