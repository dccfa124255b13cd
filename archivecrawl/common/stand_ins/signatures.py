"""Loads `signatures.toml`, and looks for its phrases in text."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, cached_property
from importlib.resources import files
from unicodedata import normalize

import msgspec
import re2

#: Maps accents to nothing, and the letters that have no decomposition to their usual spellings.
_LETTERS = dict.fromkeys(range(0x300, 0x370), "") | str.maketrans(
    {"ð": "d", "þ": "th", "æ": "ae", "ø": "o", "ł": "l", "ı": "i", "'": "", "’": ""}
)
_ASCII = bytes(ord(c.lower() if c.isalnum() and c.isascii() else " ") for c in map(chr, range(256)))
_WORD = re.compile(r"\w+")
_TERM_WORD = re.compile(r"\.\.\.|\w+\*?")


def folded(text: str) -> str:
    """The words of a text in lower case, without accents, and each between spaces."""
    return f" {' '.join(_WORD.findall(_plain(text)))} "


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower().replace("'", "")
    return normalize("NFKD", text.casefold()).translate(_LETTERS)


class Terms:
    """Some phrases of the data file, as one pattern."""

    def __init__(self, *lists: Iterable[str]) -> None:
        self._written = "|".join(line for lines in lists for line in lines)

    @cached_property
    def _terms(self) -> list[list[str]]:
        return [_TERM_WORD.findall(term) for term in _plain(self._written).split("|") if term]

    @cached_property
    def _pattern(self) -> "re2._Regexp[bytes]":
        return re2.compile(f" (?:{'|'.join(map(_as_pattern, self._terms))})".encode())

    @cached_property
    def _keywords(self) -> frozenset[bytes] | None:
        """Each phrase's longest whole word. None if some phrase has only stems."""
        words = [max(filter(str.isalnum, term), key=len, default="") for term in self._terms]
        return frozenset(map(str.encode, words)) if all(words) else None

    def may_be_in(self, text: str) -> bool:
        """A test on text that is not `folded`, which is much quicker than `are_in`."""
        if self._keywords is None:
            return True
        if not text.isascii():
            return not self._keywords.isdisjoint(folded(text).encode().split())
        return not self._keywords.isdisjoint(text.encode().translate(_ASCII, b"'").split())

    def words_around(self, text: str) -> tuple[int, int] | None:
        """The words of a `folded` text before its first phrase, and after. None if it has none."""
        if not self._written:
            return None
        found = self._pattern.search(data := text.encode())
        if not found:
            return None
        return data.count(b" ", 0, found.start()), data.count(b" ", found.end())

    def are_in(self, text: str) -> bool:
        return self.words_around(text) is not None


def _as_pattern(term: list[str]) -> str:
    words = "".join(f"{word} " for word in term)
    return words.replace("*", "[^ ]*").replace("... ", "(?:[^ ]+ ){0,3}")


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    headers: dict[str, list[str]] = {}
    markup: list[str] = []
    wordless_markup: list[list[str]] = []
    phrases: list[str] = []
    titles: list[str] = []
    subjects: list[str] = []
    predicates: list[str] = []
    related: list[str] = []


class _File(msgspec.Struct, forbid_unknown_fields=True):
    courtesies: list[str]
    parties: list[str]
    discussing: list[str]
    kinds: dict[str, _Table]


class Signature:
    """The signs of one kind of stand-in. The data file explains each."""

    def __init__(self, kind: str, table: _Table) -> None:
        self.kind = kind
        self.markup, self.wordless_markup = table.markup, table.wordless_markup
        self.phrases = Terms(table.phrases)
        self.titles = {folded(title) for line in table.titles for title in line.split("|")}
        self.headlines = Terms(table.phrases, table.titles)
        self.related = Terms(table.related)
        self.subjects, self.predicates = Terms(table.subjects), Terms(table.predicates)
        self.vocabulary = Terms(table.phrases, table.subjects, table.predicates, table.related)


class Signatures:
    """The whole data file."""

    def __init__(self, file: _File) -> None:
        tables = file.kinds
        self.kinds = {kind: Signature(kind, table) for kind, table in tables.items()}
        #: By a header's name and value, the kind that it announces.
        self.headers: dict[bytes, dict[bytes, str]] = {}
        for kind, table in tables.items():
            for name, values in table.headers.items():
                known = self.headers.setdefault(name.encode(), {})
                known |= dict.fromkeys(map(str.encode, values), kind)
        self.courtesies, self.parties = Terms(file.courtesies), Terms(file.parties)
        self.discussing = Terms(file.discussing)
        self.phrases = Terms(*(table.phrases for table in tables.values()))
        self.titles = {title for signature in self.kinds.values() for title in signature.titles}
        #: A page that has none of these says nothing of any kind.
        self.openers = Terms(*(t.phrases + t.titles + t.subjects for t in tables.values()))


@cache
def signatures() -> Signatures:
    text = files(__package__).joinpath("signatures.toml").read_text(encoding="utf-8")
    return Signatures(msgspec.convert(tomllib.loads(text), _File))
