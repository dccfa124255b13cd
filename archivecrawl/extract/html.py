"""Links in HTML."""

from frostwork import Page

from archivecrawl.extract.css import css_references
from archivecrawl.extract.document import Document
from archivecrawl.items import Hop
from archivecrawl.urls import resolve

_EMBEDDED = ("stylesheet", "icon", "preload", "modulepreload")
_FIELDS = {
    "link/@href": (Hop.EMBED, ", ".join(f"link[rel~={rel} i]::attr(href)" for rel in _EMBEDDED)),
    "*/@src": (Hop.EMBED, "[src]::attr(src)"),
    "object/@data": (Hop.EMBED, "object::attr(data)"),
    "*/@href": (Hop.LINK, "a::attr(href), area::attr(href), link::attr(href)"),
}


class HtmlExtractor:
    def __init__(self) -> None:
        self._page = Page().field("base", "base::attr(href)")
        self._page = self._page.field_all("css", "style::text, [style]::attr(style)")
        for context, (_, selector) in _FIELDS.items():
            self._page = self._page.field_all(context, selector)

    def extract(self, document: Document) -> None:
        if document.mime not in ("text/html", "application/xhtml+xml", ""):
            return
        found = self._page.extract(document.content, encoding=document.declared_encoding).to_dict()
        document.base = resolve(found["base"] or "", document.base) or document.base
        for text in dict.fromkeys(found["css"]):
            document.add(css_references(text), Hop.EMBED, "css")
        for context, (hop, _) in _FIELDS.items():
            document.add(found[context], hop, context)
