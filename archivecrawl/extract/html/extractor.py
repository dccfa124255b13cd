"""The extractors for HTML pages."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from html import unescape
from typing import NamedTuple

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.robots_names import robots_names
from archivecrawl.common.urls import MAX_URL_LENGTH, origin, resolve
from archivecrawl.extract.css import css_references
from archivecrawl.extract.document import Document, Reference
from archivecrawl.extract.guess import MAX_GUESS_LENGTH
from archivecrawl.extract.html.attributes import element_references, is_get
from archivecrawl.extract.html.tokens import TOKEN, parse_tag, unescape_value
from archivecrawl.extract.script.bundles import next_root
from archivecrawl.extract.script.import_maps import ImportMap
from archivecrawl.extract.script.js import js_references
from archivecrawl.extract.script.json import (
    json_references,
    linked_data_references,
)
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.values import MAX_TITLE, language_tag, robots_directives, title_text
from archivecrawl.items import Hop, is_part_of_page

#: Markup inside markup is read this deep.
_MAX_NESTING = 4
#: Of such markup, and of one tag, this many characters are read.
_MAX_PART = 2_000_000
#: A site's pages share most of their tags, so those up to this long are parsed once.
_MAX_CACHED_LENGTH = 400
_METADATA_TAGS = frozenset({"base", "html", "link", "meta", "form", "button", "input", "iframe"})


class HtmlExtractor:
    """Finds a page's links, title, language and robots directives."""

    def extract(self, document: Document) -> None:
        if document.format is not Format.HTML:
            return
        capture = document.capture
        page = Page(
            document.url, capture.config.extract.max_links, capture.config.operator.robots_name
        )
        page.read(document.text)
        capture.title = page.title or ""
        capture.language = page.language or capture.language
        capture.robots_directives |= page.directives
        document.base, document.import_map = page.base, page.import_map
        if page.canonical:
            capture.canonical = resolve(page.canonical, document.base) or ""
        page.report(document)


class _Tag(NamedTuple):
    name: str
    attributes: Mapping[str, str]
    references: Iterable[Reference]


class Page:
    """Gathers references before any is resolved, since `base` may come after them."""

    def __init__(self, url: str, max_links: int, agent: str = "") -> None:
        self.base = url
        self.import_map = ImportMap()
        self.title: str | None = None
        self.language = self.canonical = ""
        self.directives: frozenset[str] = frozenset()
        self._agent = agent
        self._max_links = max_links
        self._anchors: dict[str, None] = {}
        self._references: dict[Reference, None] = {}
        self._is_cut_short = False
        self._has_base = False
        self._form_method = ""
        self._next_root = ""

    def report(self, document: Document, base: str = "") -> None:
        document.add_all(self._references, base)
        anchors = [_unescaped(anchor) if "&" in anchor else anchor for anchor in self._anchors]
        document.add(anchors, Hop.LINK, "a/@href", base=base)
        if self._is_cut_short:
            document.cut_short("links")

    def read(self, text: str, depth: int = 0) -> None:
        # One too many is kept, besides the empty one, so that truncation is noticed.
        anchors, room = self._anchors, self._max_links + 2
        for token in TOKEN.finditer(text):
            kind = token.lastgroup
            if kind == "href":
                if len(anchors) < room:
                    anchors[token[kind]] = None
            elif kind == "tag":
                self._read_tag(token[kind], depth)
            elif kind == "raw":
                tag = self._read_tag(token["start"], depth)
                if tag.name == "title":
                    self._read_title(text, *token.span(kind), depth)
                else:
                    self._read_raw(tag, token[kind], depth)
            elif kind == "comment" and text.startswith("[if", token.start(kind)):
                self._read_nested(token[kind], depth)

    def _read_nested(self, text: str, depth: int) -> None:
        if depth < _MAX_NESTING:
            self.read(text[:_MAX_PART], depth + 1)

    def _gather(self, references: Iterable[Reference]) -> None:
        for reference in references:
            if len(self._references) > self._max_links:
                self._is_cut_short = True
                return
            self._references[reference] = None

    def _read_tag(self, source: str, depth: int) -> _Tag:
        tag = _cached_tag(source) if len(source) <= _MAX_CACHED_LENGTH else _tag(source[:_MAX_PART])
        if tag.references:
            self._gather(tag.references)
        if tag.name in _METADATA_TAGS:
            self._read_form(tag)
            if "srcdoc" in tag.attributes:
                self._read_nested(tag.attributes["srcdoc"], depth)
            if not depth:
                self._read_metadata(tag.name, tag.attributes)
        return tag

    def _read_form(self, tag: _Tag) -> None:
        if tag.name == "form":
            self._form_method = tag.attributes.get("method", "")
        elif (action := tag.attributes.get("formaction")) and is_get(
            tag.attributes.get("formmethod", self._form_method)
        ):
            self._gather([(action, Hop.LINK, f"{tag.name}/@formaction")])

    def _read_metadata(self, name: str, attributes: Mapping[str, str]) -> None:
        if name == "base" and not self._has_base and "href" in attributes:
            self._has_base, base = True, resolve(attributes["href"], self.base) or ""
            if base.startswith(("http:", "https:", "ftp:")) and len(base) <= MAX_URL_LENGTH:
                self.base = base
        elif name == "link" and attributes.get("rel", "").lower() == "canonical":
            self.canonical = self.canonical or attributes.get("href", "")[:MAX_URL_LENGTH]
        elif name == "html":
            declared = attributes.get("lang") or attributes.get("xml:lang", "")
            self.language = self.language or language_tag(declared)
        elif name == "meta" and (content := attributes.get("content")):
            if attributes.get("name", "").strip().lower() in ("robots", *robots_names(self._agent)):
                self.directives |= robots_directives(content, self._agent)
            elif attributes.get("http-equiv", "").lower() == "content-language":
                self.language = self.language or language_tag(content)

    def _read_title(self, text: str, start: int, end: int, depth: int) -> None:
        if self.title is None and not depth:
            is_of_a_drawing = text.rfind("<svg", 0, start) > text.rfind("</svg", 0, start)
            written = "" if is_of_a_drawing else text[start : min(end, start + 4 * MAX_TITLE)]
            self.title = title_text(unescape(written))

    def _read_raw(self, tag: _Tag, content: str, depth: int) -> None:
        kind = tag.attributes.get("type", "").lower()
        if tag.name == "script" and ("template" in kind or "html" in kind or "tmpl" in kind):
            self._read_nested(content, depth)
        elif tag.name == "script" and kind.strip() in ("importmap", "importmap-shim"):
            # The map of nested markup, such as a frame's `srcdoc`, is not the page's.
            modules = (ImportMap() if depth else self.import_map).add(content, self.base)
            self._gather((module, Hop.EMBED, "js/import") for module in modules)
        elif content:
            references = content_references(tag.name, kind, content)
            if self.import_map and tag.name == "script" and "json" not in kind and not depth:
                by_map = partial(self.import_map.resolve, importer=self.base)
                references = js_references(content, resolve_import=by_map)
            self._gather(map(self._from_next, references) if self._next_root else references)
        elif not self._next_root:
            self._next_root = next_root(tag.attributes.get("src", "")[:MAX_GUESS_LENGTH])

    def _from_next(self, reference: Reference) -> Reference:
        written, hop, context = reference
        is_built = hop is Hop.SPECULATIVE and written.startswith("static/")
        return (self._next_root + written, hop, context) if is_built else reference


def content_references(name: str, kind: str, content: str) -> Iterator[Reference]:
    """The references inside a `style` or `script` element whose `type` is `kind`."""
    if name == "style":
        yield from css_references(content)
    elif name == "script" and "ld+json" in kind:
        yield from linked_data_references(content)
    elif name == "script":
        yield from json_references(content) if "json" in kind else js_references(content)


def _unescaped(anchor: str) -> str:
    return unescape_value(anchor) if "&#" in anchor else anchor.replace("&amp;", "&")


def _tag(source: str) -> _Tag:
    name, attributes = parse_tag(source)
    return _Tag(name, attributes, element_references(name, attributes))


@lru_cache(maxsize=4096)
def _cached_tag(source: str) -> _Tag:
    name, attributes, references = _tag(source)
    return _Tag(name, attributes, tuple(references))


class FaviconExtractor:
    """Adds `/favicon.ico` once for each origin, since a browser asks for it untold."""

    def __init__(self) -> None:
        self._origins = RecentSet()

    def extract(self, document: Document) -> None:
        capture = document.capture
        if document.format is not Format.HTML or not document.is_success:
            return
        is_page = not is_part_of_page(capture.hops)
        if is_page and document.url.startswith("http") and self._origins.add(origin(document.url)):
            document.add("/favicon.ico", Hop.INFERRED, "favicon", base=document.url)
