"""The entries of sitemaps, sitemap indexes, and RSS and Atom feeds."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from archivecrawl.extract.document import Document
from archivecrawl.extract.xml.elements import Element, elements
from archivecrawl.items import TOO_OLD, Hop
from archivecrawl.job.config.scope import earliest_lastmod

ROOTS = ("rss", "feed", "rdf", "urlset", "sitemapindex")

_ENTRIES = ("item", "entry", "url", "sitemap")
_DATES = ("pubdate", "published", "updated", "date", "modified", "lastmod", "publication_date")
#: No more elements than this are held at a time.
_MAX_ELEMENTS = 10_000
_DAY = 86_400


class Part:
    """A run of a document's elements: one entry, or some of those that are in no entry."""

    def __init__(self, members: list[Element]) -> None:
        self.elements = members
        #: The element that gives the entry's URL; None if this is no entry, or it has no URL.
        self.link = next(filter(_gives_address, members), None) or next(
            filter(_is_entry_permalink, members), None
        )

    @property
    def address(self) -> str:
        """The entry's URL, as it was written."""
        return (self.link.attributes.get("href") or self.link.text) if self.link else ""

    @property
    def is_sitemap(self) -> bool:
        """Whether this is an index's entry, which leads to a sitemap and not to a page."""
        return bool(self.link and self.link.parent and self.link.parent.name == "sitemap")

    @property
    def date(self) -> float:
        """The latest of the entry's dates, or 0."""
        return max((moment for moment, _ in self._dates()), default=0)

    def is_before(self, earliest: float) -> bool:
        """Whether the entry is surely older. A date without a time stands for all of its day."""
        ends = [moment + (_DAY - 1) * (":" not in text) for moment, text in self._dates()]
        return bool(ends) and max(ends) < earliest

    def _dates(self) -> Iterator[tuple[float, str]]:
        for element in self.elements:
            if element.name in _DATES and (moment := _timestamp(element.text)):
                yield moment, element.text


def parts(document: Document) -> Iterator[Part]:
    """All of a document's elements, in their order, with those of each entry together."""
    run: list[Element] = []
    has_location = False
    for element in elements(document):
        if element.name == "loc" and _gives_address(element):
            # The entry before may never have been closed.
            if has_location:
                yield Part(run)
                run = []
            has_location = True
        run.append(element)
        if not element.parent or _is_top(element.parent) or len(run) >= _MAX_ELEMENTS:
            yield Part(run)
            run, has_location = [], False
    if run:
        yield Part(run)


def wanted_parts(document: Document) -> Iterator[Part]:
    """Without the pages from before `scope.lastmod_since`, which are reported for the scope's log.

    Those come last, so that they take no room from the others. An index's dates are not used:
    they are often stale, and an old sitemap may list pages without a date.
    """
    config = document.capture.config
    earliest, old = earliest_lastmod(config.scope.lastmod_since), list[tuple[str, str]]()
    for part in parts(document):
        if not (earliest and part.link and not part.is_sitemap and part.is_before(earliest)):
            yield part
        elif len(old) < config.extract.max_links:
            old.append((part.address, part.link.base))
    for address, base in old:
        document.add(address, Hop.MANIFEST, TOO_OLD, base=base)


def is_permalink(element: Element) -> bool:
    """Whether this is a `guid` that RSS takes for a URL."""
    is_denied = element.attributes.get("ispermalink") == "false"
    return element.name == "guid" and not is_denied and element.text.startswith("http")


def _is_entry_permalink(element: Element) -> bool:
    return is_permalink(element) and bool(element.parent and element.parent.name == "item")


def _is_top(element: Element) -> bool:
    return element.name in ROOTS or element.name == "channel"


def _gives_address(element: Element) -> bool:
    entry, attributes = element.parent, element.attributes
    if not (entry and entry.name in _ENTRIES):
        return False
    if element.name == "loc":
        return bool(element.text)
    if not (entry.parent and _is_top(entry.parent)):
        return False
    if element.name == "link" and attributes.get("rel", "alternate") == "alternate":
        is_other_language = "hreflang" in attributes and element.tag != "link"
        return not is_other_language and bool(attributes.get("href") or element.text)
    return False


def _timestamp(text: str) -> float:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text[:100])
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return 0
