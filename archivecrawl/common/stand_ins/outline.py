"""Reduces a small HTML page to what a reader sees in it, and to a fingerprint of that."""

import re
from dataclasses import dataclass, field
from html import unescape
from itertools import islice
from urllib.parse import parse_qsl, quote
from zlib import crc32

from frostwork.encoding import decode, detect_encoding

from archivecrawl.common.http.exchange import Exchange
from archivecrawl.common.urls import authority, target

#: A check may carry its scripts, fonts and pictures inline.
MAX_BYTES = 300_000
#: A page with more text than this, or more tags, has content of its own.
_MAX_CHARACTERS = 2500
_MAX_TOKENS = 4000

_TOKEN = re.compile(
    r"""(?P<text>[^<]++) | <!--(?:[^-]++|-(?!->))*+(?:-->)? | <[!?][^>]*+>?
    | <(?P<raw>script|style|title)\b[^>]*+>?(?P<content>(?:[^<]++|<(?!/(?P=raw)))*+)
    | <(?P<end>/?)(?P<name>[a-z][a-z0-9]*+)[^>]*+>?""",
    re.IGNORECASE | re.VERBOSE,
)
_ATTRIBUTE = re.compile(
    r"""\s(href|src|id|class|type|property|content|http-equiv)\s*+=\s*+("[^"]*+|'[^']*+|[^\s>]*+)""",
    re.IGNORECASE,
)
_INLINE = frozenset({"b", "em", "font", "i", "small", "span", "strong", "u"})
_EMBEDS = frozenset({"audio", "embed", "frame", "iframe", "img", "source", "video"})
#: The text of these is not what the page itself says.
_ASIDE = frozenset({"a", "aside", "button", "code", "footer", "nav", "select", "svg", "template"})
_CONTAINERS = frozenset({"dialog", "div", "p", "section", "ul"})
_ASIDE_NAME = re.compile(r"(?:^|\s)(?:site-|main-)?(?:footer|sidebar|menu|nav|breadcrumb)")
_BANNER_NAME = re.compile("cookie|consent|gdpr")
#: A word of eight characters or more with a digit in it, or a time of day.
_NONCE = re.compile(r"(?<![\w-])(?=[\w-]{8})[^\W\d]*+-?[\w-]*?\d[\w-]*+|\d\d?:\d\d(?::\d\d)?")
_MAX_WORD = 200


@dataclass
class Outline:
    """A page's text without its menus, links and footers, and what its markup shows of it."""

    title: str = ""
    #: The text of `h1` and `h2`, and all the rest. Each block is on a line of its own.
    headings: str = ""
    body: str = ""
    #: The text of what is marked up as a cookie banner.
    banner: str = ""
    #: The tags and the scripts, in lower case.
    markup: str = ""
    #: The targets of links to other pages of the host, as written.
    links: set[str] = field(default_factory=set)
    embeds: list[str] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)
    refreshes: bool = False
    #: It has a date, a quotation or the metadata of an article; or a form to write or log in with.
    has_purpose: bool = False

    def fingerprint(self, url: str) -> str:
        """The same for pages that differ only by nonces and by echoes of their URLs.

        Empty for a page without words, whose scripts may show anything.
        """
        if not (text := f"{self.headings}{self.body}{self.banner}".strip()):
            return ""
        text = f"{self.title} {text}"
        values = (value for _, value in parse_qsl(url.partition("?")[2]) if "/" in value)
        for echo in (url, target(url), *islice(values, 10)):
            if len(echo) > 1:
                text = text.replace(echo, "").replace(quote(echo, safe=""), "")
        words = [_NONCE.sub("", word[:_MAX_WORD]) for word in text.split()]
        return f"{crc32(' '.join(words + self.embeds).encode(errors='replace')):08x}"


def html_of(exchange: Exchange) -> str:
    """The text of a response that is small enough to be a stand-in; otherwise empty."""
    if exchange.payload.size > MAX_BYTES or not (exchange.mime or "html").count("html"):
        return ""
    if len(content := exchange.content(MAX_BYTES + 1)) > MAX_BYTES:
        return ""
    return decode(content, detect_encoding(content, exchange.charset or None))


def outline_of(html: str, url: str) -> Outline | None:
    """None for a page that has too much in it to be a stand-in."""
    reader = _Reader(url)
    for count, token in enumerate(_TOKEN.finditer(html)):
        if text := token["text"]:
            reader.text(text)
        elif name := token["name"]:
            reader.tag(name.lower(), token[0], is_end=bool(token["end"]))
        elif raw := token["raw"]:
            reader.raw(raw.lower(), token[0], token["content"])
        if count > _MAX_TOKENS or reader.characters > _MAX_CHARACTERS:
            return None
    return reader.close()


class _Reader:
    def __init__(self, url: str) -> None:
        self.characters = 0
        self._url = url
        self._outline = Outline()
        self._parts: dict[str, list[str]] = {"headings": [], "body": [], "banner": [], "aside": []}
        self._markup: list[str] = []
        #: The part that text goes to, the element that chose it, and how many such are open.
        self._part, self._element, self._depth = "body", "", 0

    def text(self, text: str) -> None:
        if self._part != "aside":
            words = text[: 100 * _MAX_CHARACTERS].split(maxsplit=_MAX_CHARACTERS // 4)
            self.characters += sum(map(len, words))
            self._parts[self._part].append(f"{' ' * text[0].isspace()}{' '.join(words)}")
            self._parts[self._part].append(" " * text[-1].isspace())

    def raw(self, name: str, whole: str, content: str) -> None:
        self._outline.tags.add(name)
        if name == "script":
            self._markup.append(whole)
        elif name == "title" and not self._outline.title and self._element != "svg":
            self._outline.title = unescape(" ".join(content[:_MAX_CHARACTERS].split()))

    def tag(self, name: str, whole: str, *, is_end: bool) -> None:
        if name not in _INLINE:
            self._parts[self._part].append(" " if name in ("a", "code") else "\n")
        if name == self._element:
            self._depth += -1 if is_end else name not in ("a", "p")
            if not self._depth:
                self._part, self._element = "body", ""
        if is_end:
            return
        self._markup.append(whole)
        given = {key.lower(): value.lstrip("\"'") for key, value in _ATTRIBUTE.findall(whole)}
        self._note(name, given)
        if not self._element and (part := _part_of(name, given)):
            self._part, self._element, self._depth = part, name, 1

    def close(self) -> Outline:
        outline = self._outline
        outline.headings, outline.body, outline.banner = (
            unescape("".join(self._parts[part])) for part in ("headings", "body", "banner")
        )
        outline.markup = "".join(self._markup).lower()
        return outline

    def _note(self, name: str, given: dict[str, str]) -> None:
        outline = self._outline
        outline.tags.add(name)
        if name == "a" and self._is_other_page(href := given.get("href", "")):
            outline.links.add(href)
        elif name in _EMBEDS:
            outline.embeds.append(given.get("src", ""))
        outline.refreshes |= given.get("http-equiv", "").lower() == "refresh"
        outline.has_purpose |= (
            name in ("blockquote", "q", "textarea", "time")
            or given.get("type") == "password"
            or (given.get("property"), given.get("content")) == ("og:type", "article")
        )

    def _is_other_page(self, href: str) -> bool:
        if href.startswith(("http://", "https://", "//")):
            return authority(href) == authority(self._url) and href != self._url
        is_no_page = href.startswith(("#", "mailto:", "tel:", "javascript:"))
        return not is_no_page and href not in ("", target(self._url))


def _part_of(name: str, given: dict[str, str]) -> str:
    if name in ("h1", "h2"):
        return "headings"
    names = f"{given.get('id', '')} {given.get('class', '')}".lower() if name in _CONTAINERS else ""
    if _BANNER_NAME.search(names):
        return "banner"
    return "aside" if name in _ASIDE or _ASIDE_NAME.search(names) else ""
