"""What one robots.txt says to us."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from functools import cached_property, lru_cache

from protego import Protego

from archivecrawl.urls import target

#: RFC 9309 asks that at least 500 KiB be read.
MAX_SIZE = 512 * 1024

_AGENT = re.compile(r"^[ \t]*user[- ]?agent\b[ \t:]*([^#\n]*)", re.IGNORECASE | re.MULTILINE)
_DISALLOW = re.compile(r"^[ \t]*disallow[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE | re.MULTILINE)
#: Python, and so Protego, would end a line at these too.
_NO_LINE_END = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
_RULE = re.compile(r"^[ \t]*(?:dis)?allow\b.*", re.IGNORECASE | re.MULTILINE)


def robots_text(content: bytes) -> str:
    """The text to obey, from up to one byte more than `MAX_SIZE`."""
    encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    text = content[:MAX_SIZE].decode(encoding, errors="replace")
    lines = _NO_LINE_END.sub(" ", text).splitlines()
    # The line that the cap fell in might say more, or less, than it was meant to.
    return "\n".join(lines[:-1] if len(content) > MAX_SIZE else lines)


def _with_plain_agents(text: str, agent: str) -> str:
    """Each User-agent line names exactly us, everyone or no one.

    Protego takes `archive` to mean `archivecrawl`, and `archivecrawl/1.0` not to.
    """
    ours = re.compile(rf"(?<![\w.-]){re.escape(agent)}(?![\w.-])", re.IGNORECASE)

    def plain(line: re.Match[str]) -> str:
        if ours.search(line[1]):
            return f"User-agent: {agent}"
        return "User-agent: *" if line[1].split()[:1] == ["*"] else "User-agent:"

    return _AGENT.sub(plain, text)


class RobotsRules:
    def __init__(self, text: str, agent: str) -> None:
        self._text = _with_plain_agents(text, agent)
        self._agent = agent
        self._parser = Protego.parse(self._text)
        self.crawl_delay = self._parser.crawl_delay(agent) or 0

    def allows(self, url: str) -> bool:
        return not self._text or self._parser.can_fetch(url, self._agent)

    def forbidding_pattern(self, url: str) -> str:
        """The Disallow that keeps a URL out. Protego does not say, so likely ones are tried."""
        path = target(url)
        for start, pattern, number in self._disallows:
            if (
                path.startswith(start)
                and not self._numbered.can_fetch(f"/{number}/", self._agent)
                and not rules_for(f"User-agent: *\nDisallow: {pattern}", self._agent).allows(url)
            ):
                return pattern
        return ""

    @cached_property
    def _disallows(self) -> list[tuple[str, str, int]]:
        """The longest first: each with the part of it that needs no matching, and its place."""
        found = [(match[1], match.start()) for match in _DISALLOW.finditer(self._text)]
        found.sort(key=lambda rule: -len(rule[0]))
        return [(re.split(r"[^A-Za-z0-9/._-]", pattern)[0], pattern, n) for pattern, n in found]

    @cached_property
    def _numbered(self) -> Protego:
        """The same groups with each rule's place as its path: this shows which rules are ours."""
        return Protego.parse(_RULE.sub(lambda rule: f"Disallow: /{rule.start()}/", self._text))


# Sized for the hosts that a worker has in hand at once.
rules_for = lru_cache(maxsize=2048)(RobotsRules)
