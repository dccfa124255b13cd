"""What a response is, when its Content-Type may be missing or wrong."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from enum import Enum, auto

from archivecrawl.common.status import PROBE
from archivecrawl.common.urls import target
from archivecrawl.items import LISTED_PAGES, Entry, is_from_seed

#: How much of the content is looked at.
HEAD = 2048


class Format(Enum):
    """What a document's content is, which decides the extractor that reads it."""

    HTML = auto()
    CSS = auto()
    JS = auto()
    JSON = auto()
    XML = auto()
    SITEMAP = auto()
    TEXT_SITEMAP = auto()
    ROBOTS = auto()
    HLS = auto()
    DASH = auto()
    PDF = auto()
    ZIP = auto()
    OTHER = auto()


_BINARY = (b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"RIFF", b"\x1f\x8b", b"wOF")
_ROOT = re.compile(
    rb"(?:\s|<\?.*?>|<!--.*?-->)*+<(?:!doctype\s+)?(?:[\w.-]+:)?([\w.-]+)",
    re.IGNORECASE | re.DOTALL,
)
_BY_ROOT = {
    b"html": Format.HTML,
    b"urlset": Format.SITEMAP,
    b"sitemapindex": Format.SITEMAP,
    b"mpd": Format.DASH,
    b"rss": Format.XML,
    b"feed": Format.XML,
    b"rdf": Format.XML,
}
_BY_TYPE = {
    "text/html": Format.HTML,
    "application/xhtml+xml": Format.HTML,
    "text/css": Format.CSS,
    "application/dash+xml": Format.DASH,
    "application/pdf": Format.PDF,
    "text/xsl": Format.XML,
}
_BY_TYPE_ENDING = {
    ("javascript", "ecmascript", "jscript"): Format.JS,
    ("/json", "+json"): Format.JSON,
    ("/xml", "+xml"): Format.XML,
    ("mpegurl",): Format.HLS,
}
_BY_EXTENSION = {
    "css": Format.CSS,
    "js": Format.JS,
    "mjs": Format.JS,
    "json": Format.JSON,
    "webmanifest": Format.JSON,
}
_BY_CONTEXT = {
    "script/@src": Format.JS,
    "js/import": Format.JS,
    "js/worker": Format.JS,
    "css/import": Format.CSS,
}
#: The types that servers declare when they do not know.
_DEFAULT_TYPES = {"", "text/html", "text/plain", "application/unknown", "unknown/unknown", "*/*"}
_JSON = re.compile(rb'\{\s*"|\[\s*["{]')
_CSS = re.compile(rb"@(?:import|charset|font-face|media)\b|\{\s*[\w-]+\s*:")


def sniff(head: bytes, mime: str, entry: Entry) -> Format:
    """An unmistakable start counts for most, then the declared type, then how it was linked."""
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        head = head.decode("utf-16", "replace").encode()
    head = head.removeprefix(BOM_UTF8).lstrip()
    if head.startswith(b"PK\x03\x04"):
        return Format.ZIP
    if head.startswith(_BINARY) or entry.context == "js/sourcemap":
        return Format.OTHER
    if (entry.is_prerequisite and entry.context != PROBE) or target(entry.url) == "/robots.txt":
        return Format.ROBOTS
    if head.startswith(b"%PDF-"):
        return Format.PDF
    if head.startswith(b"#EXTM3U"):
        return Format.HLS
    root = match[1].lower() if (match := _ROOT.match(head)) else b""
    if root in _BY_ROOT:
        return _BY_ROOT[root]
    if _may_be_sitemap(entry):
        # A program's warnings may stand before it.
        if b"<urlset" in head or b"<sitemapindex" in head:
            return Format.SITEMAP
        is_page = mime == "text/html" and is_from_seed(entry.hops)
        if head.startswith((b"http://", b"https://")) and not is_page:
            return Format.TEXT_SITEMAP
    if mime not in _DEFAULT_TYPES and not mime.endswith("/octet-stream"):
        declared = _declared(mime)
        # A browser runs a script, and an old page's stylesheet, under any type it does not know.
        if declared is Format.OTHER and not root and mime.startswith(("text/", "application/x-")):
            return _without_markup(head, entry) or declared
        return declared
    if not root:
        return _without_markup(head, entry) or _declared(mime or _text_type(head))
    if mime == "text/html":
        return Format.HTML
    return Format.XML if root == b"svg" or head.startswith(b"<?xml") else Format.HTML


def is_gzipped_xml(head: bytes, entry: Entry) -> bool:
    """Whether this is a sitemap or an SVG that is gzipped as a file, and not just in transit."""
    return head.startswith(b"\x1f\x8b") and (
        _may_be_sitemap(entry) or _path(entry).endswith((".xml.gz", ".svgz"))
    )


def _declared(mime: str) -> Format:
    endings = (found for ending, found in _BY_TYPE_ENDING.items() if mime.endswith(ending))
    return _BY_TYPE.get(mime) or next(endings, Format.OTHER)


def _without_markup(head: bytes, entry: Entry) -> Format | None:
    if found := _BY_EXTENSION.get(_path(entry).rpartition(".")[2]):
        return found
    if entry.context == "link/@href" and entry.hops.endswith("E") and _CSS.search(head):
        return Format.CSS
    return _BY_CONTEXT.get(entry.context) or (Format.JSON if _JSON.match(head) else None)


def _text_type(head: bytes) -> str:
    return "text/html" if b"<" in head and b"\0" not in head else ""


def _may_be_sitemap(entry: Entry) -> bool:
    """Whether the URL is a seed, or was named or guessed as a sitemap."""
    hops = entry.hops.rstrip("R")
    if hops.endswith("M"):
        return not entry.context.startswith(LISTED_PAGES)
    return is_from_seed(hops) or (hops.endswith("I") and "sitemap" in _path(entry))


def _path(entry: Entry) -> str:
    return entry.url.partition("?")[0].lower()
