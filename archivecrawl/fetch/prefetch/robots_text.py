"""Reads the lines of a robots.txt, as forgivingly as Protego and Google's parser do."""

import math
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

#: RFC 9309 asks that at least 500 KiB be read.
MAX_SIZE = 512 * 1024

#: A field's name ends at a colon or, if that was forgotten, at a space.
_DIRECTIVE = re.compile(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?)|(?P<host>host))(?:\s*+:|\s|$)",
    re.IGNORECASE,
)


@dataclass
class AgentGroup:
    """What the groups that name one user agent say, together."""

    #: Whether it allows, and its path as written.
    rules: list[tuple[bool, str]] = field(default_factory=list)
    crawl_delay: float = 0


def robots_text(content: bytes) -> str:
    """The text to obey, from up to one byte more than `MAX_SIZE`."""
    encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    text = content[:MAX_SIZE].decode(encoding, errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # The line that the cap fell in might say more, or less, than it was meant to.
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
    """The groups that have `agent` as a whole word or, if there are none, those for `*`."""
    names_us = re.compile(rf"(?<![\w.-]){re.escape(agent)}(?![\w.-])", re.IGNORECASE).search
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
