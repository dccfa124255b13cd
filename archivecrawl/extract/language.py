"""Tells the language of a page that is outside the scope's domains, by its visible text."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import compress, islice

from archivecrawl.common.languages import detect_language, is_among, names_of
from archivecrawl.common.urls import resolve
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.layout import Block, Furniture, Layout, Sums
from archivecrawl.extract.html.tokens import ATTRIBUTES, parse_tag
from archivecrawl.extract.sniff import Format
from archivecrawl.items import is_frame, is_part_of_page

#: So much of a page's markup is read, and so much of its text is judged.
_MAX_MARKUP, _MAX_TEXT = 1_000_000, 20_000
#: So many of its links are searched for a translation.
_MAX_LINKS = 3000
#: In characters: the most for a menu's item, and for the markup inside a link to a translation.
_LONGEST_ITEM, _LONGEST_LABEL = 24, 300
_LINK_TAG = re.compile(rf"<((?:a|link)(?=\s){ATTRIBUTES})", re.IGNORECASE | re.ASCII)
#: A link's words, and those that stand for a flag in it.
_LABEL = re.compile(r""">([^<>]++)|\b(?:alt|title)=["']([^"']++)""", re.IGNORECASE)


class LanguageExtractor:
    """Sets `text_language` and `translation` on the captures that `LanguageMiddleware` marked."""

    def extract(self, document: Document) -> None:
        capture = document.capture
        is_page = document.format is Format.HTML and document.is_success
        if not (capture.is_outside and is_page) or capture.stand_in:
            return
        # A frameset's frame is a page of a site, but an embedded widget speaks for none.
        if is_part_of_page(capture.hops) and not is_frame(capture.entry):
            return
        markup, wanted = document.text[:_MAX_MARKUP], capture.config.scope.languages
        capture.text_language = page_language(markup, wanted)
        if not is_among(capture.text_language, wanted):
            urls = (resolve(href, document.base) for href in _translations(markup, wanted))
            capture.translation = next((url for url in urls if url and url != capture.url), "")


def page_language(markup: str, wanted: tuple[str, ...]) -> str:
    """That of a page's own text or, if that is too short to tell, of its menus and boxes too.

    A small site's template is often English, and a platform's is in the visitor's language.
    """
    layout = Layout(markup)

    def language_of(blocks: list[Block]) -> str:
        text = " ".join([layout.title, *(block.text for block in blocks)])
        return detect_language(text[:_MAX_TEXT], wanted)

    text = Sums(len(block.text) for block in layout.blocks)
    titles = Sums(block.heading == "h1" for block in layout.blocks)
    is_shown = [True] * len(layout.blocks)
    is_own = [not _is_menu(block) for block in layout.blocks]
    for box in layout.boxes:
        # A wrapper of the whole page may be named after its sidebar, or after its cookies.
        if not box.furniture or titles(box) or box.tag in ("html", "body"):
            continue
        dropped = [False] * (box.end - box.start)
        if box.furniture is Furniture.NOTICE:
            is_shown[box.start : box.end] = is_own[box.start : box.end] = dropped
        elif box.tag != "div" or text(box) * 2 <= text.total:
            is_own[box.start : box.end] = dropped
    own, shown = (list(compress(layout.blocks, each)) for each in (is_own, is_shown))
    return language_of(own) or language_of(shown)


def _is_menu(block: Block) -> bool:
    """Whether a block is mostly links, and those are too short for headlines."""
    linked = sum(block.links.values())
    return len(block.text) < linked * 2 and linked <= _LONGEST_ITEM * len(block.links)


def _translations(markup: str, wanted: tuple[str, ...]) -> Iterator[str]:
    """Each `href` whose `hreflang` is a wanted language, and then each that is labelled as one."""
    names, labelled = names_of(wanted), []
    for tag in islice(_LINK_TAG.finditer(markup), _MAX_LINKS):
        inside = markup[tag.end() : tag.end() + _LONGEST_LABEL].lower().partition("</a")[0]
        labels = (words or flag for words, flag in _LABEL.findall(tag[0].lower() + inside))
        is_labelled = any(unescape(label).strip().lower() in names for label in labels)
        if is_labelled or "hreflang" in tag[0].lower():
            name, attributes = parse_tag(tag[1])
            if is_among(attributes.get("hreflang", "").lower().partition("-")[0], wanted):
                yield attributes.get("href", "")
            elif is_labelled and name == "a":
                labelled.append(attributes.get("href", ""))
    yield from labelled
