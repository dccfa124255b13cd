"""Links in HTTP headers."""

import re
from collections.abc import Iterator

from archivecrawl.common.urls import escape_header
from archivecrawl.extract.document import Document, Reference
from archivecrawl.extract.values import (
    language_tag,
    refresh_target,
    relation,
    robots_directives,
    srcset_urls,
)
from archivecrawl.items import Hop

_PLAIN = {
    b"content-location": (Hop.INFERRED, "Content-Location:"),
    b"sourcemap": (Hop.EMBED, "js/sourcemap"),
    b"x-sourcemap": (Hop.EMBED, "js/sourcemap"),
}
_OF_INTEREST = frozenset({*_PLAIN, b"location", b"refresh", b"link"})
_LINK = re.compile(r'<([^<>]*+)>((?:[^,"<]++|"[^"]*+"?)*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"?|([^;\s]*+))')


class HttpExtractor:
    """Finds the headers' links, language and robots directives."""

    def extract(self, document: Document) -> None:
        capture, headers = document.capture, document.exchange.headers
        for name in sorted(_OF_INTEREST.intersection(headers)):
            for value in headers[name]:
                references = _references(name, escape_header(value), document.exchange.status)
                document.add_all(references, document.url)
        for value in headers.get(b"x-robots-tag", ()):
            agent = capture.config.operator.robots_name
            capture.robots_directives |= robots_directives(value.decode("latin-1"), agent)
        if language := document.exchange.header(b"content-language"):
            capture.language = language_tag(language.decode("latin-1"))


def _references(name: bytes, value: str, status: int) -> Iterator[Reference]:
    if name == b"location":
        yield value, Hop.REDIRECT if 300 <= status < 400 else Hop.INFERRED, "Location:"
    elif name == b"refresh":
        yield refresh_target(value), Hop.REDIRECT, "Refresh:"
    elif name == b"link":
        yield from _link_references(value)
    else:
        yield value, *_PLAIN[name]


def _link_references(value: str) -> Iterator[Reference]:
    for reference, rest in _LINK.findall(value):
        parameters = {key.lower(): quoted or bare for key, quoted, bare in _PARAMETER.findall(rest)}
        if hop := relation(parameters.get("rel", "")):
            yield reference, hop, "Link:"
            for candidate in srcset_urls(parameters.get("imagesrcset", "")):
                yield candidate, hop, "Link:"
