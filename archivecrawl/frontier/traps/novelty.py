"""Tells whether a response has anything that its host has not sent before."""

import re
from array import array
from collections.abc import Collection, Iterable
from enum import Enum, auto
from itertools import chain, islice
from zlib import crc32

from archivecrawl.frontier.traps.words import Page, Words
from archivecrawl.items import SUBJECT_BLOCK, Capture

#: How many checksums are remembered, over all hosts; and at most twice as many.
_CHECKSUMS = 100_000
#: How many of a host's checksums are saved with it.
_TEMPLATE = 500
#: How much of a page's unseen text is read. A page that has more is new.
_MAX_BYTES, _MAX_BLOCKS = 30_000, 1000
#: A label, such as a facet's, has up to this many words; and a heading made of labels.
_LABEL_WORDS, _HEADING_WORDS = 2, 16
_LABEL_BYTES, _LONGEST_VARIABLE = 60, 200
#: A page is read no further than this many new statements.
_PLAINLY_NEW = 100
_UNREAD = frozenset(["(more than was read)"])
_FIGURES_IN_A_TABLE, _NUMBERED_ITEMS = 4, 16
#: A shorter block may be a page's number, which says nothing of what the page lists.
_SHORTEST_ITEM = 8
_SEVERAL_VALUES = re.compile(r"\?.*(?:[&;,|+]|%2C|%7C)|(?:/[^/]+){4}")


class Novelty(Enum):
    """How a response compares with those before it."""

    NEW = auto()
    #: Many of its blocks have other numbers, as in a list of records that are named by number.
    NUMBERS = auto()
    #: Nothing in it is new, though no page has had just this selection, as in a second listing.
    SELECTION = auto()
    #: It says the same as another page.
    REPEAT = auto()
    #: It has the same bytes as another response.
    COPY = auto()


class SeenContent:
    """The checksums of what hosts have lately sent. What is seen again is remembered longer."""

    def __init__(self) -> None:
        self._young: set[int] = set()
        self._old: set[int] = set()

    def has(self, host: str, text: str) -> bool:
        checksum = _checksum(host, text)
        return checksum in self._young or checksum in self._old

    def add(self, host: str, text: str) -> bool:
        """Returns whether the text was new."""
        is_new = not self.has(host, text)
        self._remember([_checksum(host, text)])
        return is_new

    def restore(self, host: str, template: bytes) -> None:
        """Recalls a host's template, unless this was done since checksums were last forgotten."""
        if template and (mark := _checksum(host, "")) not in self._young:
            self._remember([mark, *array("I", template)])

    def judge(self, capture: Capture, *, is_quick: bool) -> tuple[Novelty, list[int]]:
        """Also returns the checksums of what the page repeats, unless it `is_quick`.

        A quick judgement reads no further than the first new block.
        """
        host, blocks = capture.entry.host, capture.text_blocks
        exchange = capture.original or capture.exchange
        if exchange and not self.add(host, exchange.payload.digest):
            return Novelty.COPY, []
        if blocks is None:
            return Novelty.NEW, []
        unseen = set(blocks).difference(self._young).difference(self._old)
        page = Page(capture.url)
        is_named = self._has_named_subject(host, page, (blocks[key] for key in unseen))
        self._remember(blocks)
        new, known = self._read(host, page, map(blocks.__getitem__, unseen), is_quick=is_quick)
        if new and is_quick:
            return Novelty.NEW, []
        shared = {key: block for key, block in blocks.items() if key not in unseen}
        repeated = [*shared, *(_checksum(host, _joined(words)) for words in known)]
        fresh = [blocks[key] for key in unseen]
        if not _SEVERAL_VALUES.search(capture.url, capture.url.find("//") + 1):
            is_new = bool(new) or self._has_new_figures(host, page, blocks.values())
        else:
            short = islice((b for b in shared.values() if len(b) <= _LABEL_BYTES), _MAX_BLOCKS)
            labels = chain(known, chain.from_iterable(map(page.statements, short)))
            is_new = bool(new) and self._is_more_than_labels(host, new, labels)
            # Each choice of facets has its own counts, but few that no other has had.
            is_new = is_new or self._has_new_figures(host, page, fresh)
        if is_new or is_named:
            return Novelty.NEW, repeated
        if len(fresh) >= _NUMBERED_ITEMS and not page.is_dated:
            return Novelty.NUMBERS, repeated
        items = sum(key for key, block in shared.items() if len(block) > _SHORTEST_ITEM)
        return Novelty.SELECTION if self.add(host, str(items)) else Novelty.REPEAT, repeated

    def _has_named_subject(self, host: str, page: Page, blocks: Iterable[bytes]) -> bool:
        """Whether it is the first page about something that earlier pages have named.

        A post is a page of its own, though a listing has already shown all of it.
        """
        salt, is_first = crc32(host.encode()), False
        for block in blocks:
            if (text := block.removeprefix(SUBJECT_BLOCK)) is not block:
                was_named = (key := crc32(text, salt)) in self._young or key in self._old
                words = page.subject(text[:_LONGEST_VARIABLE])
                is_first |= bool(words) and self.add(host, f"<{_joined(words)}") and was_named
        return is_first

    def _read(
        self, host: str, page: Page, blocks: Iterable[bytes], *, is_quick: bool
    ) -> tuple[list[Words], list[Words]]:
        """What the blocks say that is new, and that is known."""
        new: list[Words] = []
        known: list[Words] = []
        room = _MAX_BYTES
        for count, block in enumerate(blocks):
            if count > _MAX_BLOCKS or room < 0:
                return [*new, _UNREAD], known
            # The rest is read only to learn the template's variable parts, which are short.
            if new and len(block) > _LONGEST_VARIABLE:
                continue
            room -= len(block)
            for words in filter(None, page.statements(block[:_MAX_BYTES])):
                (new if self.add(host, _joined(words)) else known).append(words)
            if len(new) >= (1 if is_quick else _PLAINLY_NEW):
                break
        return new, known

    def _is_more_than_labels(self, host: str, new: list[Words], known: Iterable[Words]) -> bool:
        """A heading such as "Filtered by Red, Large" differs for each choice of facets."""
        if not all(1 < len(words) <= _HEADING_WORDS for words in new):
            return True
        for word in chain.from_iterable(words for words in known if len(words) <= _LABEL_WORDS):
            self.add(host, word)
        rests = [frozenset(word for word in words if not self.has(host, word)) for words in new]
        are_new = [
            rest == words or (rest and self.add(host, f"{_joined(rest)} …"))
            for words, rest in zip(new, rests, strict=True)
        ]
        return any(are_new)

    def _has_new_figures(self, host: str, page: Page, blocks: Iterable[bytes]) -> bool:
        figures = page.figures(blocks)
        return len(figures) >= _FIGURES_IN_A_TABLE and self.add(host, _joined(figures))

    def _remember(self, checksums: Collection[int]) -> None:
        if len(self._young) >= _CHECKSUMS:
            self._young, self._old = set(), self._young
        self._young.update(checksums)


def with_repeated(template: bytes, repeated: list[int]) -> bytes:
    """A host's template: the checksums that its pages most lately had in common."""
    latest_first = dict.fromkeys(chain(repeated, array("I", template)))
    return array("I", islice(latest_first, _TEMPLATE)).tobytes()


def _joined(words: Words) -> str:
    return " ".join(sorted(words))


def _checksum(host: str, text: str) -> int:
    return crc32(f"{host} {text}".encode(errors="replace"))
