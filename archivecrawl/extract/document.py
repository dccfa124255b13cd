"""The document that an extractor reads, and the links that it reports."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar

from frostwork.encoding import codec_name, decode, detect_encoding

from archivecrawl.common.http import content_encoding
from archivecrawl.common.http.spool import Spool
from archivecrawl.common.iterables import batched
from archivecrawl.common.urls import MAX_URL_LENGTH, UrlJoiner
from archivecrawl.extract.script.import_maps import ImportMap
from archivecrawl.extract.sniff import HEAD, Format, is_gzipped_xml, sniff
from archivecrawl.items import Capture, Exchange, Hop, Link

#: A reference as it was written, how it would be followed, and where it was.
Reference = tuple[str, Hop, str]

#: All the URLs of a document together may be this long for each of `extract.max_links`.
_CHARACTERS_PER_LINK = 100
_SCHEMES = ("http:", "https:", "ftp:")
#: The frontier keeps only the first link to a URL, and the scope lets embeds go furthest.
_RANK = {hop: rank for rank, hop in enumerate("PREIMSLX")}
_T = TypeVar("_T")
_CSS_CHARSET = re.compile(rb'@charset "([\w:.-]{1,40})";')
_READ_AS_BYTES = (Format.XML, Format.SITEMAP, Format.PDF, Format.ZIP, Format.OTHER)
#: Guessing an encoding is slow, so only this much is looked at.
_ENCODING_SAMPLE = 1 << 20
#: References are resolved this many at a time, which is quicker than one by one.
_BATCH = 256


class Links:
    """Collects a capture's links: each once, within the limits, and sorted by hop."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._room = capture.config.extract.max_links
        self._characters = max(self._room * _CHARACTERS_PER_LINK, 1_000_000)
        #: The URLs that have been found by each hop that is followed.
        self._found: dict[str, set[str]] = {hop: set() for hop in _followed_hops(capture)}
        for link in capture.links:
            self._found.get(link.hop, set()).add(link.url)

    def add(
        self, urls: Iterable[str | None], hop: Hop, context: str, priority: float | None = None
    ) -> bool:
        """False if there was no room for them all."""
        if (found := self._found.get(hop)) is None:
            return True
        append, room, characters = self._capture.links.append, self._room, self._characters
        for url in urls:
            if url and url not in found and url.startswith(_SCHEMES) and len(url) <= MAX_URL_LENGTH:
                room, characters = room - 1, characters - len(url)
                if room < 0 or characters < 0:
                    break
                found.add(url)
                append(Link(url, hop, context, priority))
        self._room, self._characters = room, characters
        return room >= 0 and characters >= 0

    def finish(self) -> None:
        capture, links = self._capture, self._capture.links
        if self._found.pop(Hop.SPECULATIVE, None):
            # A URL that was found as a real link needs no guess.
            known = set[str]().union(*self._found.values())
            links = [link for link in links if link.hop != Hop.SPECULATIVE or link.url not in known]
        if "nofollow" in capture.robots_directives and capture.config.extract.obey_nofollow:
            links = [link for link in links if link.hop != Hop.LINK]
            capture.annotations.append("nofollow")
        # Links come in long runs of one hop, so the runs are sorted and not each link.
        runs = [list(run) for _, run in groupby(links, attrgetter("hop"))]
        capture.links[:] = chain.from_iterable(sorted(runs, key=lambda run: _RANK[run[0].hop]))


def _followed_hops(capture: Capture) -> str:
    if capture.entry.is_prerequisite:
        return Hop.MANIFEST
    if capture.status >= 400:
        return Hop.EMBED
    return "PREIMSLX" if capture.config.extract.guess else "PREIMSL"


class lazy(Generic[_T]):  # noqa: N801
    """`functools.cached_property` without its class-wide lock in 3.11, which stalls threads."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        value = self._compute(instance)
        setattr(instance, self._compute.__name__, value)
        return value


class Document:
    """A response, with its content encodings undone. Nothing is read until it is asked for."""

    def __init__(self, capture: Capture, exchange: Exchange) -> None:
        self.capture = capture
        self.exchange = exchange
        self.url = capture.url
        #: The declared media type. `format` is what the content turned out to be.
        self.mime = exchange.mime
        self.is_success = 200 <= exchange.status < 300
        #: What relative references are resolved against.
        self.base = capture.url
        #: A page's import maps, once its HTML has been read.
        self.import_map: ImportMap | None = None
        self._links = Links(capture)
        self._joiner: UrlJoiner | None = None
        self._encodings = b",".join(exchange.headers.get(b"content-encoding", ()))
        head = self._read(HEAD)
        if is_gzipped_xml(head, capture.entry):
            self._encodings = b"gzip," + self._encodings
            head = self._read(HEAD)
        #: The first bytes of the content.
        self.head = head
        is_shown = head and not _is_unseen_error(capture)
        self.format = sniff(head, self.mime, capture.entry) if is_shown else Format.OTHER

    @lazy
    def content(self) -> bytes:
        limits = self.capture.config.extract
        limit = limits.max_size
        if self.format not in _READ_AS_BYTES:
            limit = min(limit, limits.max_text_size)
        data = self._read(limit)
        if len(data) == limit and (self._encodings or self.exchange.payload.size > limit):
            self.cut_short("size")
        return data

    @lazy
    def encoding(self) -> str:
        """The name of the encoding that a browser would read it in."""
        rule = _CSS_CHARSET.match(self.content)
        label = self.exchange.charset or (rule[1].decode() if rule else None)
        sample = self.content
        if len(sample) > _ENCODING_SAMPLE:
            # Up to a space, so as not to end in half a character.
            sample = sample[: sample.rfind(b" ", 0, _ENCODING_SAMPLE) + 1 or _ENCODING_SAMPLE]
        return detect_encoding(sample, label, url=self.url)

    @lazy
    def text(self) -> str:
        limit = self.capture.config.extract.max_text_size
        if len(self.content) > limit:
            self.cut_short("size")
        return decode(self.content[:limit], self.encoding).removeprefix("\ufeff")

    def whole(self) -> Spool:
        """The content, to be read in any order. One with no encoding to undo has no size limit."""
        return Spool(self.content) if self._encodings else self.exchange.payload

    def size_up_to(self, most: int) -> int:
        """The size as sent or decompressed. Reads only enough to tell that it exceeds `most`."""
        if self.exchange.payload.size > most or not self._encodings:
            return self.exchange.payload.size
        limits = self.capture.config.extract
        data = self._read(most + 1)
        if len(data) <= min(most, limits.max_size - 1, limits.max_text_size - 1):
            self.content = data
        return len(data)

    def add(
        self,
        references: Iterable[str],
        hop: Hop = Hop.LINK,
        context: str = "",
        *,
        base: str = "",
        sitemap_priority: float | None = None,
    ) -> None:
        """Reports references as they were written. Those that make no URL are passed over."""
        hop, joiner = Hop(hop), self._joiner_for(base or self.base)
        for batch in batched([references] if isinstance(references, str) else references, _BATCH):
            if not self._links.add(joiner.resolve_all(batch), hop, context, sitemap_priority):
                self.cut_short("links")
                return

    def add_all(self, references: Iterable[Reference], base: str = "") -> None:
        """The same for references that each have their own hop and context."""
        for batch in batched(references, _BATCH):
            urls = self._joiner_for(base or self.base).resolve_all([each[0] for each in batch])
            for url, (_, hop, context) in zip(urls, batch, strict=True):
                if not self._links.add((url,), hop, context):
                    self.cut_short("links")
                    return

    def cut_short(self, limit: str) -> None:
        """Says in the log that a limit kept part of the document from being used."""
        if (word := f"extractTrunc:{limit}") not in self.capture.annotations:
            self.capture.annotations.append(word)

    def finish(self) -> None:
        """Sorts the links, and frees the content before a thread reads the next document."""
        self._links.finish()
        for name in ("content", "text"):
            vars(self).pop(name, None)

    def _read(self, limit: int) -> bytes:
        return content_encoding.decode(self.exchange.payload, self._encodings, limit)

    def _joiner_for(self, base: str) -> UrlJoiner:
        if self._joiner is None or self._joiner.base != base:
            self._joiner = UrlJoiner(base, self._query_encoding)
        return self._joiner

    @lazy
    def _query_encoding(self) -> str:
        uses_own = self.format in (Format.HTML, Format.CSS)
        if not uses_own or self.encoding.startswith(("UTF-", "replacement")):
            return "utf-8"
        return codec_name(self.encoding) or "utf-8"


class Extractor(Protocol):
    """What a class in `ARCHIVE_EXTRACTORS` must have."""

    def extract(self, document: Document) -> None:
        """Reports what it finds, if the document is of its kind."""


def _is_unseen_error(capture: Capture) -> bool:
    """No one sees the error page of an image or a guess, and its embeds could lead on for ever."""
    entry = capture.entry
    is_page = not entry.hops.rstrip("R").endswith(("E", "X", "I", "P"))
    return capture.status >= 400 and not is_page and "frame/" not in entry.context
