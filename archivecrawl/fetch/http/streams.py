"""Tells a live stream, which never ends, from a file that is slow to come."""

import re
from enum import Enum

from archivecrawl.common.http.framing import Framing
from archivecrawl.common.http.head import Head

#: How much of the payload's start is needed.
SNIFF_BYTES = 1 << 16

_LIVE_TYPES = (b"multipart/x-mixed-replace", b"text/event-stream")
_AUDIO_TYPES = (b"audio/", b"application/ogg")
_RADIO_HEADERS = (b"icy-", b"ice-", b"x-audiocast-")
#: Radio servers declare a length of this or more for players that insist on one.
_FALSE_LENGTH = 1_000_000_000
#: No broadcast keeps up this many bytes a second, and no recording of sound has this many.
_DOWNLOAD_RATE = 2_000_000
_LARGEST_AUDIO = 1_000_000_000
#: A Matroska or WebM segment whose size is given, and not "unknown".
_SIZED_SEGMENT = re.compile(rb"\x1aE\xdf\xa3.{,100}?\x18S\x80g(?!\xff|\x01\xff{7})", re.DOTALL)


class Stream(Enum):
    """A kind of stream. Its value multiplies `fetch.stream_time`: a possible file gets longer."""

    #: Its headers say that it is live.
    DECLARED = 1
    #: It has no length to trust, and nothing shows that it is a file.
    AUDIO = 3
    VIDEO = 6

    def is_live(self, size: int, seconds: float) -> bool:
        """The verdict once its time is up. What comes faster than a broadcast is a file."""
        is_too_large = self is Stream.AUDIO and size > _LARGEST_AUDIO
        return self is Stream.DECLARED or is_too_large or size < _DOWNLOAD_RATE * seconds


def stream_of(head: Head, framing: Framing, start: bytes) -> Stream | None:
    """The kind of stream that a response may be, given the start of its payload."""
    if not head.raw:
        # SHOUTcast's status line is not HTTP's, so its whole response counts as payload.
        return Stream.DECLARED if start.startswith(b"ICY 200") else None
    length = framing.longest
    kind = head.headers.get(b"content-type", [b""])[-1].lower()
    is_radio = any(name.startswith(_RADIO_HEADERS) for name in head.headers)
    if (is_radio or kind.startswith(_LIVE_TYPES)) and (length is None or length >= _FALSE_LENGTH):
        return Stream.DECLARED
    if _is_served_as_file(head) or _is_finished_container(start):
        return None
    if is_radio or (length is None and kind.startswith(_AUDIO_TYPES)):
        return Stream.AUDIO
    return Stream.VIDEO if length is None and kind.startswith(b"video/") else None


def _is_served_as_file(head: Head) -> bool:
    return (
        b"etag" in head.headers
        or b"last-modified" in head.headers
        or b"bytes" in head.tokens(b"accept-ranges")
        or any(value.startswith(b"attachment") for value in head.tokens(b"content-disposition"))
    )


def _is_finished_container(start: bytes) -> bool:
    """Whether the format could only have been written once its end was known."""
    if start[4:8] == b"ftyp":
        return b"mvex" not in start and b"moof" not in start
    return start[8:12] == b"AVI " or bool(_SIZED_SEGMENT.match(start))
