"""What an extractor reads from, and reports to."""

from collections.abc import Iterable
from functools import cached_property
from typing import Protocol

from w3lib.encoding import http_content_type_encoding

from archivecrawl.items import Capture, Exchange, Hop, Link
from archivecrawl.urls import resolve


class Document:
    def __init__(self, capture: Capture, exchange: Exchange) -> None:
        self.capture = capture
        self.exchange = exchange
        self.mime = capture.mime
        #: What relative references are resolved against.
        self.base = capture.url
        self._found: set[tuple[str, Hop]] = set()

    @cached_property
    def content(self) -> bytes:
        return self.exchange.content(self.capture.config.extract.max_size)

    @property
    def declared_encoding(self) -> str | None:
        return http_content_type_encoding(self.exchange.header(b"content-type").decode("latin-1"))

    def add(self, references: Iterable[str], hop: Hop, context: str) -> None:
        """Reports references as they were written. Those that make no URL are passed over."""
        for reference in dict.fromkeys([each.partition("#")[0] for each in references]):
            url = resolve(reference, self.base) if reference else None
            if url and url.startswith(("http:", "https:")) and (url, hop) not in self._found:
                self._found.add((url, hop))
                self.capture.links.append(Link(url, hop, context))


class Extractor(Protocol):
    def extract(self, document: Document) -> None:
        """Reports what it finds, if the document is of its kind."""
