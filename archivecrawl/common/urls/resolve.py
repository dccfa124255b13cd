"""From a reference, as written, to the URL that a browser would request."""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import punctuation
from urllib.parse import quote

from ada_url import join_url

MAX_URL_LENGTH = 16_384

_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_IGNORED = re.compile(r"[\t\n\r]")
_LEFT_TO_THE_PARSER = punctuation.replace("#", "")
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))

# A start that many references share, and a rest that the URL standard leaves as it is unless it
# has a dot segment. Letters are spelled out, as `\w` is matched at half the speed.
_PLAIN = re.compile(
    r"(/(?!/)|(?:https?:)?//[A-Za-z0-9_.:-]{1,255}+/|(?:\.\.?/){0,20}+)"
    r"((?:[A-Za-z0-9_][A-Za-z0-9_./~,;=&+@-]*+|(?<=/))(?:\?[A-Za-z0-9_./~,;=&+@%:-]*+|))"
)
_STARTS_KEPT = 100


def resolve(reference: str, base: str = "about:blank", encoding: str = "utf-8") -> str | None:
    """The absolute URL, in ASCII and without its fragment; None if a browser would find none.

    `encoding` is the Python codec of the page, in which a browser sends the query.
    """
    if encoding != "utf-8" and "?" in reference and not reference.isascii():
        reference = _encode_query(reference, encoding)
    try:
        return join_url(base, reference).partition("#")[0]
    except ValueError:
        return None


def resolve_header(value: bytes, base: str) -> str | None:
    """Resolves a header such as Location. Raw bytes are escaped, whatever they spell."""
    return resolve(escape_header(value), base)


def escape_header(value: bytes) -> str:
    return _NOT_ASCII.sub(lambda byte: b"%%%02X" % byte[0][0], value).decode()


class UrlJoiner:
    """Gives what `resolve` gives, several times faster, for many references with one base."""

    def __init__(self, base: str, encoding: str = "utf-8") -> None:
        self.base = base
        self._encoding = encoding
        is_http = base.startswith(("http://", "https://"))
        self._starts = _starts_in(base.partition("?")[0].rpartition("/")[0]) if is_http else None

    def resolve_all(self, references: Sequence[str]) -> list[str | None]:
        """The URLs; None for a reference that names no other document, or is too long."""
        starts = self._starts
        return [
            (start := starts[plain[1]]) and start + rest
            if plain and starts is not None and "/." not in (rest := plain[2])
            else self._resolve(reference)
            for reference, plain in zip(references, map(_PLAIN.fullmatch, references), strict=True)
        ]

    def _resolve(self, reference: str) -> str | None:
        if reference[:1] in "#" or len(reference) > MAX_URL_LENGTH:
            return None
        return resolve(reference, self.base, self._encoding)


class _Starts(dict[str, str | None]):
    """What each plain start, such as `../` or `//host/`, comes to in one directory."""

    def __init__(self, directory: str) -> None:
        self._directory = directory + "/"

    def __missing__(self, start: str) -> str | None:
        if len(self) >= _STARTS_KEPT:
            self.clear()
        url = self[start] = resolve(start, self._directory)
        return url


_starts_in = lru_cache(maxsize=1024)(_Starts)


def _encode_query(reference: str, encoding: str) -> str:
    reference = _IGNORED.sub("", reference.strip(_CONTROLS_AND_SPACE))
    path, mark, query = reference.partition("#")[0].partition("?")
    # What the encoding lacks is sent as a character reference, itself escaped. The first `#`
    # has been cut off, so each `&#` here is one of those.
    written = query.encode(encoding, "xmlcharrefreplace")
    written = re.sub(rb"&#(\d+);", rb"%26%23\1%3B", written)
    return path + mark + quote(written, _LEFT_TO_THE_PARSER)
