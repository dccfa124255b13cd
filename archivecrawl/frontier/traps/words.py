"""Reduces a block of a page to what it says: no clocks, tokens, order or echoes of the URL."""

import re
from collections.abc import Iterable, Iterator
from html import unescape
from urllib.parse import unquote_plus

from archivecrawl.common.urls import authority, target
from archivecrawl.frontier.traps.patience import is_dated
from archivecrawl.items import MEDIA_BLOCK, SCRIPT_BLOCK, SUBJECT_BLOCK

#: Numbers, with the letters that they are joined to.
_NOT_WORDS = re.compile(r"(?<![a-z\d])[a-z]*+\d[a-z\d]*+", re.ASCII)
_WORD = re.compile(r"[^\W\d_]+")
_URL_WORD = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
#: A date in any language: its year, and the words in the places of a month and a weekday.
_DATE = re.compile(
    r"""\b(?:
        (?:{word}[.,]?\ )?(?:{day}\ (?:{short}\ )?{word}\.?|{word}\.?\ {day})
        | {word}\.?
    ),?\ (?:{short}\ )?[12]\d{{3}}\b""".format(
        word=r"[^\W\d_]{2,20}+", day=r"\d{1,2}+[a-z]{0,2}+\.?", short=r"[^\W\d_]{2}"
    ),
    re.VERBOSE,
)
_CALENDAR_WORDS = frozenset(
    """january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday
    saturday sunday mon tue wed thu fri sat sun am pm""".split()  # noqa: SIM905
)
#: The strings of a script. Those with a few spaces are text that it may show.
_STRING = re.compile(r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?""", re.DOTALL)
#: A date without its year, which on a page with a date in its URL is a heading or a link to a day.
_DAY = re.compile(r"\W*+(?:[^\W\d_]{2,20}+\W{0,2}+){0,2}\d\d?\w{0,2}+\W{0,2}+[^\W\d_]{0,20}+\W*+")
_SHORT_REFERENCE = re.compile(r"&#?\w{1,12};")
_TOKEN = re.compile(r"\d{9,}|0\.\d+|(?<![0-9a-z])(?=[a-z]*+\d)(?=\d*+[a-z])[0-9a-z]{12,}+")
_FIGURE = re.compile(rb"[^\w]{0,4}(\d{1,8}(?:[.,]\d{1,6})*)[^\d:]{0,8}")

Words = frozenset[str]


class Page:
    """Reads the blocks of the page at one URL."""

    def __init__(self, url: str) -> None:
        self._host = authority(url)
        shown = unquote_plus(target(url)).lower()
        self._path = shown.partition("?")[0]
        self.is_dated = is_dated(target(url))
        self._url_words = frozenset(_URL_WORD.findall(shown))
        self._echoes = _CALENDAR_WORDS.union(_WORD.findall(shown))

    def statements(self, block: bytes) -> Iterator[Words]:
        """The words of a text, of a medium's URL, or of each sentence in a script."""
        text = block.decode(errors="ignore").lower()
        if block.startswith(MEDIA_BLOCK):
            yield frozenset([self._medium(text[len(MEDIA_BLOCK) :])])
        elif block.startswith(SCRIPT_BLOCK):
            yield from (self._words(s) for s in _STRING.findall(text) if s.count(" ") >= 3)
        elif not (block.startswith(SUBJECT_BLOCK) or (self.is_dated and _DAY.fullmatch(text))):
            yield self._words(text)

    def subject(self, text: bytes) -> Words:
        """The words of a title, those that are in the URL too."""
        return _words(text.decode(errors="ignore").lower()) - _CALENDAR_WORDS

    def figures(self, blocks: Iterable[bytes]) -> Words:
        """The numbers that stand alone, as in a table, but for years and runs of days or pages."""
        cells = {found[1].decode() for block in blocks if (found := _FIGURE.fullmatch(block))}
        return frozenset(
            cell
            for cell in cells - self._url_words
            if not cell.isdecimal()
            or (
                not _YEAR.fullmatch(cell)
                and cells.isdisjoint((str(int(cell) - 1), str(int(cell) + 1)))
            )
        )

    def _words(self, text: str) -> Words:
        return _words(text) - self._echoes

    def _medium(self, url: str) -> str:
        """A counter's or a tracker's URL has the time, or the page's own URL, in it."""
        path, _, query = url.partition("?")
        query = unquote_plus(query)
        words = set(_URL_WORD.findall(_TOKEN.sub("", query)))
        # An id or a hash may name a real picture. On the page's own host its content will tell.
        if authority(url) == self._host:
            path, words = _TOKEN.sub("", path), words - self._url_words
        elif self._path in query:
            words -= self._url_words
        return f"{path}?{sorted(words)}"


def _words(text: str) -> Words:
    if "&" in text:
        text = _SHORT_REFERENCE.sub(lambda found: unescape(found[0]), text).lower()
    if _YEAR.search(text):
        text = _DATE.sub(" ", text)
    return frozenset(_WORD.findall(_NOT_WORDS.sub(" ", text)))
