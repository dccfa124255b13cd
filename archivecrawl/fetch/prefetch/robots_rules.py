"""Parses a robots.txt as forgivingly as Google does, matches URLs, and caches the rules.

Protego gives the same answers, and the tests compare them. It is not used because it cannot name
the rule that decides, and takes twenty times the file's size in memory.
"""

import math
import random
import re
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from archivecrawl.common.robots_names import robots_names
from archivecrawl.common.urls import target

#: RFC 9309 asks that at least 500 KiB be read.
MAX_SIZE = 512 * 1024

#: A field's name ends at a colon or, if that was forgotten, at a space.
_DIRECTIVE = re.compile(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?)|(?P<host>host))(?:\s*+:|\s|$)",
    re.IGNORECASE,
)
_NEEDS_NO_QUOTING = re.compile(r"[\w.~/=-]*+", re.ASCII)
#: Escapes that mean something else when they are undone. In a rule, that of `*` does too.
_KEPT_IN_PATH = re.compile("(%2[Ff5])")
_KEPT_IN_RULE = re.compile(r"(%2[Ff5Aa]|\*)")
_INDEX = "index.html"
#: Of a wildcard rule, this many characters are looked for before the whole of it is matched.
_CLUE_LENGTH = 12
#: Roughly what a set of rules takes beside its strings.
_OVERHEAD_BYTES = 1000


@dataclass
class AgentGroup:
    """What the groups that name one user agent say, together."""

    #: For each rule, whether it allows, and its path as written.
    rules: list[tuple[bool, str]] = field(default_factory=list)
    crawl_delay: float = 0


def robots_text(content: bytes) -> str:
    """The text to obey, from up to one byte more than `MAX_SIZE`."""
    encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    text = content[:MAX_SIZE].decode(encoding, errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # The line that the limit truncates might say more, or less, than it was meant to.
    return text.rpartition("\n")[0] if len(content) > MAX_SIZE else text


def is_robots_txt(text: str) -> bool:
    """False for a page that a server sends in its place, whatever media type either is given."""
    # Without its colon, a line may be a sentence that happens to begin with "Allow".
    kinds = {
        kind if ":" in line or value.startswith(("/", "*")) else ""
        for kind, value, line in _lines(text)
    }
    if text.lstrip().startswith("<"):
        # An error page may show the request's headers, with a User-Agent among them.
        return bool(kinds & {"allow", "disallow"})
    return not kinds or bool(kinds - {"", "host"})


def group_for(text: str, agent: str) -> AgentGroup:
    """The groups that have one of `agent`'s names as a whole word or else those for `*`."""
    names = "|".join(map(re.escape, robots_names(agent)))
    names_us = re.compile(rf"(?<![\w.-])(?:{names})(?![\w.-])", re.IGNORECASE).search
    groups: dict[str, AgentGroup] = {}
    current: dict[str, AgentGroup] = {}
    previous = ""
    for kind, value, line in _lines(text):
        if kind in ("sitemap", "host") or not (kind or ":" in line):
            continue
        if kind == "agent":
            if previous != "agent":
                current = {}
            if (is_ours := names_us(value)) or value.split()[:1] == ["*"]:
                name = "ours" if is_ours else "*"
                current[name] = groups.setdefault(name, AgentGroup())
        elif kind and value:
            for group in current.values():
                _add(group, kind, value)
        previous = kind
    return groups.get("ours") or groups.get("*") or AgentGroup()


def _add(group: AgentGroup, kind: str, value: str) -> None:
    if kind != "delay":
        group.rules.append((kind == "allow", value))
        return
    with suppress(ValueError):
        if 0 <= (seconds := float(value)) < math.inf:
            group.crawl_delay = seconds


def _lines(text: str) -> Iterator[tuple[str, str, str]]:
    """Each line that is more than a comment: its kind (empty if unknown), its value, and itself."""
    for written in text.split("\n"):
        if line := written.partition("#")[0].strip():
            if found := _DIRECTIVE.match(line):
                yield found.lastgroup or "", line[found.end() :].strip(), line
            else:
                yield "", "", line


class RobotsRules:
    """One agent's rules. The longest that matches decides, and Allow wins a tie.

    Rules are kept as lines of a few long strings, which take little more room than the file does. A
    line is the quoted pattern, a space, `+` or `-`, and the rule as written if that differs.
    """

    def __init__(self, text: str, agent: str) -> None:
        group = group_for(text, agent)
        self.crawl_delay = group.crawl_delay
        lines: dict[str, str] = {}
        for allows, written in group.rules:
            for pattern in _patterns(written, allows=allows):
                if allows:
                    lines[pattern] = f"{pattern} +"
                elif pattern not in lines:
                    lines[pattern] = f"{pattern} -{written if written != pattern else ''}"
        prefixes: dict[int, list[str]] = defaultdict(list)
        wildcards = []
        for pattern in sorted(lines, key=lambda each: (-len(each), lines[each][len(each) + 1])):
            if "*" in pattern or pattern.endswith("$"):
                wildcards.append(pattern)
            else:
                prefixes[len(pattern)].append(f"\n{lines[pattern]}")
        #: The plain rules of each length, the longest first.
        self._prefixes = {length: "".join(each) + "\n" for length, each in prefixes.items()}
        self._wildcards = "\n".join(lines[pattern] for pattern in wildcards)
        self._clues = "\n".join(map(_clue, wildcards))
        #: How many rules must be tried one by one for each URL.
        self.wildcard_count = len(wildcards)
        strings = (self._wildcards, self._clues, *self._prefixes.values())
        #: The memory that it takes, in bytes.
        self.size = _OVERHEAD_BYTES + sum(map(sys.getsizeof, strings))

    def allows(self, url: str) -> bool:
        return not self.forbidding_pattern(url)

    def forbidding_pattern(self, url: str) -> str:
        """The Disallow that keeps a URL out, as it was written; empty if the URL is allowed."""
        if not (self._prefixes or self._wildcards):
            return ""
        path = target(url).partition("#")[0]
        if path.partition("?")[0] == "/robots.txt":
            return ""
        path = _quoted(path, _KEPT_IN_PATH)
        best = max(self._longest_prefix(path), self._longest_wildcard(path), key=_rank)
        pattern, _, verdict = best.partition(" ")
        return verdict[1:] or pattern if verdict.startswith("-") else ""

    def _longest_prefix(self, path: str) -> str:
        for length, lines in self._prefixes.items():
            if length <= len(path) and (start := lines.find(f"\n{path[:length]} ") + 1):
                return lines[start : lines.index("\n", start)]
        return ""

    def _longest_wildcard(self, path: str) -> str:
        if not self._wildcards:
            return ""
        likely = [number for number, clue in enumerate(self._clues.split("\n")) if clue in path]
        lines = self._wildcards.split("\n") if likely else []
        return next((lines[n] for n in likely if _matches(lines[n].partition(" ")[0], path)), "")


class RulesCache:
    """Keeps parsed rules up to a total size in bytes.

    Eviction is random: hosts are visited in rotation, so the least recently used is needed next.
    """

    def __init__(self, size: int) -> None:
        self._room = size
        self._rules: dict[Hashable, RobotsRules] = {}
        self._keys: list[Hashable] = []

    def get(self, key: Hashable) -> RobotsRules | None:
        return self._rules.get(key)

    def put(self, key: Hashable, rules: RobotsRules) -> None:
        if key in self._rules:
            return
        self._room -= rules.size
        while self._room < 0 and self._keys:
            self._room += self._rules.pop(self._keys.pop(random.randrange(len(self._keys)))).size
        self._rules[key] = rules
        self._keys.append(key)


def _patterns(written: str, *, allows: bool) -> Iterator[str]:
    """All that a rule is taken to mean, quoted as paths are."""
    if written.startswith(("http://", "https://")):
        written = f"/{written}"
    pattern = _quoted(written, _KEPT_IN_RULE)
    yield pattern
    if written.endswith("$"):
        yield pattern.removesuffix("%24") + "$"
    if allows and pattern.endswith(f"/{_INDEX}"):
        yield pattern.removesuffix(_INDEX) + "$"


def _quoted(text: str, kept: re.Pattern[str]) -> str:
    """One spelling for all the ways to escape the same path."""
    if _NEEDS_NO_QUOTING.fullmatch(text):
        return text
    parts = kept.split(text)
    parts[1::2] = [part.upper() for part in parts[1::2]]
    parts[::2] = [quote(unquote(part), safe="/%=", errors="replace") for part in parts[::2]]
    return "".join(parts)


def _clue(pattern: str) -> str:
    return max(pattern.removesuffix("$").split("*"), key=len)[-_CLUE_LENGTH:]


def _rank(line: str) -> tuple[int, bool]:
    pattern, _, verdict = line.partition(" ")
    return len(pattern), verdict.startswith("+")


def _matches(pattern: str, path: str) -> bool:
    """Takes each part where it first occurs, which needs no backtracking."""
    first, *parts = pattern.removesuffix("$").split("*")
    if not path.startswith(first):
        return False
    position, end = len(first), len(path)
    if pattern.endswith("$"):
        if not parts:
            return position == end
        last = parts.pop()
        end -= len(last)
        if end < position or not path.endswith(last):
            return False
    for part in parts:
        if (position := path.find(part, position, end)) < 0:
            return False
        position += len(part)
    return True
