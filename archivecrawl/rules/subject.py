"""What a rule judges: a link that is not yet fetched, or a capture."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from archivecrawl.items import Capture, Entry


class Subject(Struct, gc=False):
    """A fact that is not known yet is None, and a rule about it has no opinion."""

    url: str
    #: The hop path, as in `LLE`; empty for a seed.
    hops: str = ""
    #: The URL that it was found at.
    via: str = ""
    seed: str = ""
    #: Where in `via` it was found, as in `img/@src`.
    context: str = ""
    addresses: Sequence[str] | None = None
    status: int | None = None
    mime: str | None = None
    size: int | None = None
    language: str | None = None

    @classmethod
    def of_entry(cls, entry: Entry) -> Self:
        return cls(entry.url, entry.hops, entry.via, entry.seed, entry.context)

    @classmethod
    def of_capture(cls, capture: Capture) -> Self:
        """With as much as is known of the capture by now."""
        subject = cls.of_entry(capture.entry)
        subject.addresses = capture.addresses or None
        if capture.exchange:
            subject.status, subject.mime, subject.size = capture.status, capture.mime, capture.size
            subject.language = capture.language or None
        return subject
