"""The operator's patterns: Python's regular expressions, matched in bounded time.

`re` can backtrack for hours and holds the interpreter's lock meanwhile, so it gets only texts that
are too short for that. Others go to RE2, which takes linear time. What RE2 cannot express, such as
a lookaround or a backreference, goes to `regex`, which can be given a time limit.
"""

import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any
from urllib.parse import unquote

from archivecrawl.common.urls.parts import hostname

#: Warnings logged here become a crawl's alerts.
logger = logging.getLogger(__name__)

#: What `UrlPattern.search` returns when it counts a timed-out match as found.
GIVEN_UP = "given-up"

#: The most steps that `re` may need for one text: a few milliseconds' worth.
_MAX_STEPS = 2_000_000
#: Seconds of processor time for one match.
_TIME_LIMIT = 0.2
#: A page may have thousands of links like one that timed out. So a shorter limit holds for a
#: while after a time-out, with an allowance per character to let a long text be read through.
_STRICT_LIMIT, _STRICT_SECONDS, _SECONDS_PER_CHARACTER = 0.002, 10, 2e-8
_SHOWN_LENGTH = 200

_TOKEN = re.compile(
    r"\\N\{[^}]*\}|\\.|\(\?#[^)]*\)|\(\?|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?:\d+,?\d*|,\d*)\}|.",
    re.DOTALL,
)
#: With this flag, spaces and comments may stand between a group and its repeat.
_VERBOSE = re.compile(r"\(\?[aiLmsu]*x")
#: In RE2 these know only ASCII.
_CLASS = re.compile(r"\\[wdsb]", re.IGNORECASE)


class BoundedPattern:
    """A pattern whose methods raise TimeoutError on a slow match. The first time-out is logged."""

    def __init__(self, pattern: str, consequence: str) -> None:
        """`consequence` tells the operator what becomes of a text that times out."""
        self.pattern = pattern
        self._consequence = consequence
        self._re = re.compile(pattern)
        self._tokens: list[str] = _TOKEN.findall(pattern)
        #: `re` is quick enough on any text up to this length.
        self._short = -1 if _VERBOSE.search(pattern) else _safe_length(self._tokens)
        self._has_classes = bool(_CLASS.search(pattern))
        self._strict_until = 0.0

    def search(self, text: str) -> object:
        if len(text) <= self._short:
            return self._re.search(text)
        # RE2's `$` does not match before a final line break.
        if text.isprintable() and (text.isascii() or not self._has_classes) and self._re2:
            return self._re2.search(text.encode())
        return self._timed(self._regex.search, text, text)

    def first_group(self, text: str) -> str:
        """What the first group of the first match holds; empty if there is none."""
        found: Any = self._timed(self._regex.search, text, text)
        return found[1] or "" if found else ""

    def sub(self, replacement: str, text: str, url: str) -> str:
        """`url` is where the text is from."""
        if len(text) <= self._short:
            return self._re.sub(replacement, text)
        return str(self._timed(partial(self._regex.sub, replacement), text, url))

    def _timed(self, method: Callable[..., object], text: str, place: str) -> object:
        limit = _TIME_LIMIT
        if time.monotonic() < self._strict_until:
            limit = min(limit, _STRICT_LIMIT + len(text) * _SECONDS_PER_CHARACTER)
        try:
            return method(text, timeout=limit, concurrent=False)
        except (TimeoutError, MemoryError):
            if not self._strict_until:
                logger.warning(
                    "The pattern '%s' takes too long on %s, and was given up. %s Write it with "
                    "fewer repeats such as .* and +, or without lookarounds and backreferences.",
                    self.pattern,
                    place[:_SHOWN_LENGTH],
                    self._consequence,
                )
            if limit == _TIME_LIMIT:
                self._strict_until = time.monotonic() + _STRICT_SECONDS
            raise TimeoutError from None

    # Most crawls need neither of these libraries, so each is imported when it is first used.
    @cached_property
    def _re2(self) -> Any:
        """None if RE2 cannot express the pattern."""
        import re2

        options = re2.Options()
        options.log_errors, options.never_capture = False, True
        # RE2 would read a backreference such as \12 as a character's code.
        if any(re.fullmatch(r"\\[1-9]", token) for token in self._tokens):
            return None
        pattern = "".join(r"\z" if token == r"\Z" else _plain(token) for token in self._tokens)
        with suppress(re2.error, UnicodeError):
            return re2.compile(pattern.encode(), options)
        return None

    @cached_property
    def _regex(self) -> Any:
        import regex

        return regex.compile("".join(map(_plain, self._tokens)), regex.VERSION0)


class UrlPattern:
    """A pattern that is searched for in URLs, and may spell them as a browser shows them.

    No resolved URL has a space or a letter beyond ASCII, so `/fréttir/` would never be found.
    `if_given_up` is the safe answer for a match that takes too long: true for a pattern that keeps
    URLs out, and false for one that lets them in.
    """

    def __init__(self, pattern: str, *, if_given_up: bool = False, consequence: str = "") -> None:
        self.pattern = pattern
        outcome = "matching" if if_given_up else "not matching"
        self._search = BoundedPattern(
            pattern, consequence or f"Such URLs count as {outcome}."
        ).search
        self._given_up = GIVEN_UP if if_given_up else None
        self._is_as_shown = " " in pattern or not pattern.isascii()

    def search(self, url: str) -> object:
        try:
            return self._search(url) or (self._is_as_shown and self._search(_as_shown(url)))
        except TimeoutError:
            return self._given_up


def _safe_length(tokens: list[str]) -> int:
    """The longest text on which backtracking cannot take more than `_MAX_STEPS`; or -1.

    Each repeat multiplies the steps by the text's length, as does the search for a start. Each
    choice at most doubles them. A repeated group can multiply them without end.
    """
    power, steps = 1, 1
    #: How many alternatives each open group has so far.
    alternatives = [1]
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token in ("*", "+") or (token.startswith("{") and token != "{"):
            if before.endswith(")") and before != r"\)":
                return -1
            power += 1
        elif token in ("(", "(?"):
            alternatives.append(1)
        elif token == ")" and len(alternatives) > 1:
            steps *= alternatives.pop()
        elif token == "|":
            alternatives[-1] += 1
        elif token == "?":
            steps *= 2
    return int((_MAX_STEPS // (steps * alternatives[0])) ** (1 / power))


def _plain(token: str) -> str:
    """Spells a token so that other engines read it as `re` does, and find no syntax of theirs."""
    if token.startswith("(?#"):
        return ""
    if token == "{":
        return r"\{"
    if token.startswith("{"):
        least, comma, most = token[1:-1].partition(",")
        return f"{{{int(least or 0)}{comma}{most and int(most)}}}"
    if token.startswith("["):
        return "[" + re.sub(r"(\\.)|\[", lambda found: found[1] or r"\[", token[1:])
    return token


def _as_shown(url: str) -> str:
    if "xn--" in url:
        with suppress(ValueError):
            host = hostname(url) or url
            url = url.replace(host, host.encode().decode("idna"), 1)
    return unquote(url)
