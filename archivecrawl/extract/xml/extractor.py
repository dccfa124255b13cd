"""Links in SVG, RSS, Atom, XSLT and any other XML."""

from collections.abc import Iterator

from msgspec.structs import replace

from archivecrawl.common.urls import MAX_URL_LENGTH, resolve
from archivecrawl.extract.document import Document, Reference
from archivecrawl.extract.guess import is_likely_url
from archivecrawl.extract.html.attributes import element_references
from archivecrawl.extract.html.extractor import Page, content_references
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.values import language_tag, relation, title_text
from archivecrawl.extract.xml.elements import Element
from archivecrawl.extract.xml.listings import is_permalink, wanted_parts
from archivecrawl.items import IN_FEED, Hop

_URL_AS_TEXT = {
    **dict.fromkeys(("link", "comments", "commentrss", "uri"), Hop.LINK),
    **dict.fromkeys(("icon", "logo"), Hop.EMBED),
}
#: Elements whose `href` or `url` is part of the document that they are in.
_EMBEDDING = {
    *("?xml-stylesheet", "import", "include"),
    *("enclosure", "content", "thumbnail", "image", "transcript", "chapters"),
}
#: A feed's entries hold HTML as text.
_WITH_HTML = {"description", "encoded", "content", "summary"}
#: Names and addresses of software, not of the site.
_NOT_CONTENT = {"id", "docs", "generator"}
_NAMING = {"xmlns", "scheme", "domain", "term", "ref"}


class XmlExtractor:
    """Finds an XML document's links, title and language."""

    def extract(self, document: Document) -> None:
        if document.format is not Format.XML:
            return
        entries: set[str | None] = set()
        for part in wanted_parts(document):
            if part.link and len(entries) < document.capture.config.extract.max_links:
                entries.add(resolve(part.address[:MAX_URL_LENGTH], part.link.base))
            for element in part.elements:
                _read(document, element)
        # One entry's text may have linked to another, before that was known for an entry.
        links = document.capture.links
        for number, link in enumerate(links if entries else ()):
            if link.hop is Hop.LINK and link.url in entries:
                links[number] = replace(link, context=IN_FEED)


def _read(document: Document, element: Element) -> None:
    capture = document.capture
    document.add_all(_references(element), element.base)
    if element.name in _WITH_HTML and "<" in element.text:
        page = Page(element.base, capture.config.extract.max_links)
        page.read(element.text, depth=1)
        page.report(document, element.base)
    elif element.parent and element.parent.name in ("channel", "feed", "svg"):
        if element.tag == "title" and not capture.title:
            capture.title = title_text(element.text)
        elif element.name == "language":
            capture.language = language_tag(element.text) or capture.language
    if not element.parent and (language := element.attributes.get("xml:lang")):
        capture.language = language_tag(language) or capture.language


def _references(element: Element) -> Iterator[Reference]:
    name, attributes = element.name, element.attributes
    address = attributes.get("href") or attributes.get("url")
    if address and (name in _EMBEDDING or attributes.get("rel") == "enclosure"):
        yield address, Hop.EMBED, "xml/@href" if "href" in attributes else "xml/@url"
    elif address and name in ("link", "source", "player"):
        if hop := relation(attributes.get("rel", "")):
            yield address, hop, "link/@href"
    elif attributes:
        # In XSLT, what stands in braces is worked out when the stylesheet is applied.
        yield from (found for found in element_references(name, attributes) if "{" not in found[0])
        for attribute, value in attributes.items():
            # A prefixed attribute is a name, or an editor's leftover such as a local path.
            if ":" not in attribute and attribute not in _NAMING:
                yield from _guess(value)
    if element.text:
        yield from _text_references(element)


def _text_references(element: Element) -> Iterator[Reference]:
    name, text = element.name, element.text
    if name in ("style", "script"):
        yield from content_references(name, element.attributes.get("type", ""), text)
    elif name == "url" and element.parent and element.parent.name == "image":
        yield text, Hop.EMBED, "xml/text"
    elif (hop := _URL_AS_TEXT.get(name)) and "/" in text:
        yield text, hop, "xml/text"
    elif name == "guid":
        if is_permalink(element):
            yield text, Hop.LINK, "xml/text"
    elif name not in _NOT_CONTENT:
        yield from _guess(text)


def _guess(text: str) -> Iterator[Reference]:
    if "/" in text and is_likely_url(text):
        yield text, Hop.SPECULATIVE, "xml/string"
