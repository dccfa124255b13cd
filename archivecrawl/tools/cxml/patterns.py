"""Turns a Java pattern, which must match a whole URL, into a Python one that is searched for.

The two agree on every line of printable ASCII, which is all that a resolved URL can be. What
cannot be made to agree is refused by name.
"""

import re
import string
from dataclasses import dataclass, field

from archivecrawl.tools.cxml.spring.beans import Untranslatable

MAX_LENGTH = 100_000
_MAX_DEPTH = 50

_ASCII = frozenset(map(chr, range(0x20, 0x7F)))
_LETTERS, _DIGITS = string.ascii_letters, string.digits
#: What follows a backslash. The capital letter stands for all other characters.
_CLASSES = {"d": _DIGITS, "w": f"{_LETTERS}{_DIGITS}_", "s": " ", "h": " ", "v": ""}
_NAMED_CLASSES = {
    name: characters
    for names, characters in {
        "Lower Ll IsLowercase": string.ascii_lowercase,
        "Upper Lu IsUppercase": string.ascii_uppercase,
        "Alpha L IsL IsLetter IsAlphabetic": _LETTERS,
        "Digit N Nd IsDigit": _DIGITS,
        "Alnum": _LETTERS + _DIGITS,
        "XDigit": string.hexdigits,
        "Punct": string.punctuation,
        "Graph": _LETTERS + _DIGITS + string.punctuation,
        "ASCII Print": "".join(_ASCII),
        "Blank Space": " ",
        "Cntrl": "",
    }.items()
    for name in names.split()
}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_ANCHORS = {"A": "^", "z": "$", "Z": "$", "b": r"\b", "B": r"\B"}

_QUOTE = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_REPEAT = re.compile(r"(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})[?+]?")
_OPENING = re.compile(
    r"\?(?:<([A-Za-z][A-Za-z0-9]*)>|(<?[=!]|>)|([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)]))"
)
_CODE = re.compile(
    r"0([0-3][0-7]{2}|[0-7]{1,2})|(?:x([0-9a-fA-F]{2})|x\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4}))"
)
_CLASS_NAME = re.compile(r"([pP])(?:\{([^}]*)\}|([A-Z]))")
_GROUP_NAME = re.compile(r"k<([A-Za-z][A-Za-z0-9]*)>")
#: A class that Python reads as Java does, and that is kept as the operator wrote it.
_SIMPLE_CLASS = re.compile(
    r"\[\^?-?(?:[A-Za-z0-9]-[A-Za-z0-9]|\\[dws!-/:-@\[-`{-~]|(?!&&|\|\||~~)[!-,.-Z^-~])+-?\]"
)


def whole_match(java: str) -> str:
    """A pattern that is found in just the texts that the Java pattern matches whole."""
    try:
        if len(java) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH:,} characters")
        pattern = _anchored(_Parser(java).whole())
        re.compile(pattern)
    except (ValueError, re.error, OverflowError) as error:
        cause = error.msg if isinstance(error, re.error) else error
        raise Untranslatable(f"the pattern {java[:200]} is refused: {cause}") from None
    return pattern


@dataclass
class _Branch:
    """One alternative: its atoms, each with its repeat, and whether each ignores case."""

    atoms: list[tuple[str, bool]] = field(default_factory=list)

    def spelled(self, ignores_case: bool) -> str:
        """Python's flags cannot change in mid-pattern, so each run of atoms gets a group."""
        parts, current = [], ignores_case
        for atom, flag in self.atoms:
            if flag != current:
                parts.append(")" if flag == ignores_case else "(?i:" if flag else "(?-i:")
            parts.append(atom)
            current = flag
        return "".join(parts) + ")" * (current != ignores_case)


def _anchored(branches: list[_Branch]) -> str:
    """A `.*` at either end is left out with its anchor, which reads better and runs faster."""
    spelled = []
    for branch in branches:
        ends = []
        for anchor, end in (("^", 0), ("$", -1)):
            atoms = branch.atoms
            if atoms and atoms[end][0] == anchor:
                del atoms[end]
            is_open = bool(atoms) and atoms[end][0] in (".*", ".*?")
            if is_open and not (len(atoms) == 1 and anchor == "^"):
                del atoms[end]
                anchor = ""
            ends.append(anchor)
        spelled.append(ends[0] + branch.spelled(False) + ends[1] or "^")
    return "|".join(spelled)


class _Parser:
    """Follows `java.util.regex.Pattern`. Raises ValueError with the construct's name."""

    def __init__(self, java: str) -> None:
        self._text = _QUOTE.sub(_unquoted, java)
        self._at = self._depth = self._groups = 0
        self._ignores_case = False

    def whole(self) -> list[_Branch]:
        branches = self._branches()
        if self._at < len(self._text):
            raise ValueError("a ) closes no group")
        return branches

    def _take(self, start: str) -> bool:
        is_there = self._text.startswith(start, self._at)
        self._at += len(start) * is_there
        return is_there

    def _read(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _next(self, missing: str) -> str:
        if self._at == len(self._text):
            raise ValueError(f"it ends without {missing}")
        self._at += 1
        return self._text[self._at - 1]

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")

    def _branches(self) -> list[_Branch]:
        branches = [_Branch()]
        while self._at < len(self._text) and self._text[self._at] != ")":
            if self._take("|"):
                branches.append(_Branch())
            elif atom := self._atom():
                repeat = self._read(_REPEAT)
                branches[-1].atoms.append(
                    (atom + (repeat[0] if repeat else ""), self._ignores_case)
                )
        return branches

    def _atom(self) -> str:
        """Empty for a change of flags."""
        start, character = self._at, self._next("")
        if character == "(":
            return self._group()
        if character == "[":
            characters = self._class()
            written = self._text[start : self._at]
            return written if _SIMPLE_CLASS.fullmatch(written) else _as_class(characters)
        if character == "\\":
            return self._escaped_atom()
        if character in "*+?{":
            raise ValueError(f"a {character} has nothing before it to repeat")
        return character if character in ".^$" else _literal(character)

    def _group(self) -> str:
        outside, opening = self._ignores_case, "("
        if found := self._read(_OPENING):
            name, kind, on, off, ending = found.groups("")
            # The other flags concern line breaks and letters beyond ASCII.
            if unknown := set(on + off) - set("idmsuU"):
                raise ValueError(f"the flag (?{min(unknown)}) has no counterpart")
            self._ignores_case = "i" not in off and (outside or "i" in on)
            if ending == ")":
                return ""
            opening = f"(?P<{name}>" if name else f"(?{kind or ':'}"
        self._groups += opening == "(" or opening.startswith("(?P")
        self._descend()
        inner = "|".join(branch.spelled(outside) for branch in self._branches())
        self._next("a )")
        self._depth -= 1
        self._ignores_case = outside
        return f"{opening}{inner})"

    def _escaped_atom(self) -> str:
        letter = self._text[self._at : self._at + 1]
        if letter in _ANCHORS and not self._text.startswith("b{g}", self._at):
            return _ANCHORS[self._next("")]
        if letter and letter in "dDwW":
            return f"\\{self._next('')}"
        if named := self._read(_GROUP_NAME):
            return f"(?P={named[1]})"
        if letter and letter in "123456789":
            return self._backreference()
        member = self._escape()
        return _literal(member) if isinstance(member, str) else _as_class(member)

    def _backreference(self) -> str:
        """Java takes further digits for as long as there is a group of that number."""
        number = self._next("")
        while (digit := self._text[self._at : self._at + 1]).isdecimal():
            if not digit.isascii() or int(number + digit) > min(self._groups, 99):
                break
            number += self._next("")
        return f"(?:\\{number})"

    def _escape(self) -> str | frozenset[str]:
        """After a backslash: one character, or the members of a class."""
        if code := self._read(_CODE):
            return chr(int(code[1], 8) if code[1] else int("".join(code.groups("")), 16))
        if named := self._read(_CLASS_NAME):
            if (name := named[2] or named[3]) not in _NAMED_CLASSES:
                raise ValueError(f"\\{named[0]} has no counterpart")
            members = self._folded(_NAMED_CLASSES[name])
            return members if named[1] == "p" else _ASCII - members
        letter = self._next("what its backslash escapes")
        if letter.lower() in _CLASSES:
            members = frozenset(_CLASSES[letter.lower()])
            return members if letter.islower() else _ASCII - members
        if letter in _LETTERS + _DIGITS and letter not in _CONTROLS:
            raise ValueError(f"\\{letter} has no counterpart")
        return _CONTROLS.get(letter, letter)

    def _class(self) -> frozenset[str]:
        """After a `[`: the printable members of unions and intersections, nested or not."""
        self._descend()
        is_negated, start = self._take("^"), self._at
        operands: list[frozenset[str] | None] = [None]
        while self._at == start or not self._take("]"):
            if self._take("&&"):
                operands.append(None)
            else:
                members = self._class() if self._take("[") else self._range()
                operands[-1] = members | (operands[-1] or set())
        if None in operands:
            raise ValueError("an && lacks one of its sides")
        self._depth -= 1
        members = _ASCII.intersection(*(each or () for each in operands))
        return _ASCII - members if is_negated else members

    def _range(self) -> frozenset[str]:
        low = high = self._member()
        if not isinstance(low, str):
            return low
        if not self._text.startswith(("-]", "-["), self._at) and self._take("-"):
            high = self._member()
        if not isinstance(high, str) or high < low:
            raise ValueError("a range in a class runs backwards, or ends in a class")
        return self._folded("".join(each for each in _ASCII if low <= each <= high))

    def _member(self) -> str | frozenset[str]:
        return self._escape() if self._take("\\") else self._next("a ]")

    def _folded(self, characters: str) -> frozenset[str]:
        return frozenset(characters + characters.swapcase() * self._ignores_case)


def _unquoted(found: re.Match[str]) -> str:
    """Writes what stands between `\\Q` and `\\E` as escapes, as Java does before it parses."""
    if found[1] is None:
        return found[0]
    return "".join(f"\\x{{{ord(character):x}}}" for character in found[1])


def _literal(character: str, special: str = ".^$*+?{}[]()|\\") -> str:
    """Spaces and other letters are escaped, or the pattern would be tried on decoded URLs too."""
    if not character.isascii():
        # Python, ignoring case, takes a few such letters for ASCII ones. None is in any URL.
        return r"\x80" if character.upper().lower().isascii() else ascii(character)[1:-1]
    if character == " " or not character.isprintable():
        return f"\\x{ord(character):02x}"
    return f"\\{character}" if character in special else character


def _as_class(members: frozenset[str]) -> str:
    if not members:
        return r"[^\s\S]"
    runs: list[str] = []
    for character in sorted(members):
        if runs and ord(runs[-1][-1]) + 1 == ord(character):
            runs[-1] += character
        else:
            runs.append(character)
    spelled = ([_literal(each, "[]\\^-&|~") for each in run] for run in runs)
    return (
        "[" + "".join(f"{run[0]}-{run[-1]}" if run[2:] else "".join(run) for run in spelled) + "]"
    )
