"""Tells the language of a page that is outside the scope's domains, by its visible text."""

import re
from html import unescape

from archivecrawl.common.languages import detect_language, is_among
from archivecrawl.common.urls import resolve
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.tokens import ATTRIBUTES, parse_tag
from archivecrawl.extract.sniff import Format
from archivecrawl.items import is_part_of_page

#: So much of a page's markup is read, and so much of its text is judged.
_MAX_MARKUP, _MAX_TEXT = 1_000_000, 20_000
#: What is left open runs to the end, which keeps the time linear.
_UNSEEN = re.compile(
    r"<(?:(script|style|noscript|template|select)(?=[\s>])(?:[^<]++|<(?!/\1))*+"
    rf"|!--(?:[^-]++|-(?!->))*+(?:-->)?|[a-z/!?]{ATTRIBUTES}>?)",
    re.IGNORECASE | re.ASCII,
)
_LINK_TAG = re.compile(rf"<((?:a|link)(?=\s){ATTRIBUTES})", re.IGNORECASE | re.ASCII)


class LanguageExtractor:
    """Sets `text_language` and `translation` on the captures that `LanguageMiddleware` marked."""

    def extract(self, document: Document) -> None:
        capture = document.capture
        is_page = document.format is Format.HTML and document.is_success
        if not (capture.is_outside and is_page) or capture.stand_in:
            return
        # A frameset's frame is a page of a site, but an embedded widget speaks for none.
        if is_part_of_page(capture.hops) and not capture.entry.context.startswith("frame/"):
            return
        markup, wanted = document.text[:_MAX_MARKUP], capture.config.scope.languages
        capture.text_language = detect_language(visible_text(markup), wanted)
        if not is_among(capture.text_language, wanted) and (href := _translation(markup, wanted)):
            capture.translation = resolve(href, document.base) or ""


def visible_text(markup: str) -> str:
    return unescape(" ".join(_UNSEEN.sub(" ", markup).split())[:_MAX_TEXT])


def _translation(markup: str, wanted: tuple[str, ...]) -> str:
    """The first `href` whose `hreflang` is a wanted language."""
    tags = (tag for tag in _LINK_TAG.findall(markup) if "hreflang" in tag.lower())
    for _, attributes in map(parse_tag, tags):
        if is_among(attributes.get("hreflang", "").lower().partition("-")[0], wanted):
            return attributes.get("href", "")
    return ""
