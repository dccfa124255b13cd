"""What the news extractor reads from a document, and the frontier times its revisits by."""

from enum import StrEnum, auto
from typing import NamedTuple


class ContentKind(StrEnum):
    """What a document is to a crawl that revisits."""

    ARTICLE = auto()
    #: A front page, a section, or any other page of teasers.
    LIST = auto()
    #: RSS, Atom or a news sitemap.
    FEED = auto()
    SITEMAP = auto()
    OTHER = auto()


class Story(NamedTuple):
    """What a list or a feed leads to. The checksum ignores tracking, and the date may be 0."""

    url: str
    checksum: int
    date: float


class MainContent(NamedTuple):
    """A document without its menus, boxes, adverts and clocks."""

    kind: ContentKind
    #: Of its own text and pictures. Empty if only its bytes can tell whether it has changed.
    digest: str
    stories: list[Story]
    #: The feeds that a page names as its alternates.
    feeds: list[str]
