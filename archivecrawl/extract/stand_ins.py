"""Marks a page that is not the site, such as a browser check, and drops its links."""

import re
from html import unescape
from itertools import islice

from archivecrawl.common.stand_ins import recognition
from archivecrawl.common.stand_ins.kinds import (
    CONSENT,
    NOT_THE_SITE,
    PARKED,
    REPEATED,
    SOFT_404,
    TEXT,
)
from archivecrawl.common.stand_ins.outline import MAX_BYTES, outline_of
from archivecrawl.common.stand_ins.signatures import folded, signatures
from archivecrawl.common.urls import authority
from archivecrawl.common.urls.way_back import has_way_back
from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.frontier.politeness.repeats import is_repeated
from archivecrawl.items import Capture, Hop, Link, is_from_seed

#: A page with more links than this, to any host, is read only if its headline gives cause.
_MAX_LINKS = 2 * recognition.MAX_LINKS
_HEADING = re.compile("<h1.{0,200}", re.DOTALL)
_BLOCK = re.compile(
    r"<(?:h[1-3]|p)(?:\s[^<>]*+)?>(?:\s*+<[^<>]*+>){0,3}+([^<]{0,120})", re.IGNORECASE
)
_FIRST_BLOCKS = 4
#: A heading is looked for only so far into a page. Past that, its title must tell.
_HEADLINE_WITHIN = 8000


class StandInExtractor:
    """Sets `capture.stand_in`. It follows the extractors that find links, and uses their count."""

    def extract(self, document: Document) -> None:
        capture = document.capture
        if not recognition.may_stand_in(document.exchange.status):
            return
        if kind := recognition.announced_kind(document.exchange) or _kind_of_page(document):
            capture.stand_in = kind
            capture.annotations.append(NOT_THE_SITE + kind)
            capture.links[:] = [link for link in capture.links if _is_followed(link, capture)]


def _kind_of_page(document: Document) -> str:
    capture, url = document.capture, document.url
    if document.format is not Format.HTML or len(document.content) > MAX_BYTES:
        return ""
    # Reading a page's outline takes longer than all else that is done with it.
    if _has_many_links(capture):
        if not _has_telling_headline(document):
            return ""
    elif _is_in_template(document) and not _opens_with_notice(document):
        return ""
    if (outline := outline_of(document.text, url)) is None:
        return ""
    if kind := recognition.kind_of(outline, document.exchange.status, url):
        return kind
    if is_repeated(capture):
        return REPEATED
    # The reports compare these, to tell one wall under many queries from many pages.
    if "?" in url and capture.hops.endswith(Hop.REDIRECT) and (text := outline.fingerprint(url)):
        capture.annotations.append(TEXT + text)
    return ""


def _has_many_links(capture: Capture) -> bool:
    # A page's anchors are the last of its links.
    return len(capture.links) > _MAX_LINKS and capture.links[-_MAX_LINKS].hop is Hop.LINK


def _is_in_template(document: Document) -> bool:
    is_ordinary = document.is_success and not has_way_back(document.url)
    return is_ordinary and document.capture.links_to_pages(recognition.MENU_LINKS)


def _opens_with_notice(document: Document) -> bool:
    """Whether the title, or one of the first headings and paragraphs, may be a notice."""
    starts = (found[1] for found in islice(_BLOCK.finditer(document.text), _FIRST_BLOCKS))
    return recognition.may_open_notice(unescape("\n".join([document.capture.title, *starts])))


def _has_telling_headline(document: Document) -> bool:
    """Soft 404s come in the site's own template, and parked domains with lists of adverts."""
    capture, text, kinds = document.capture, document.text, signatures().kinds
    heading = _HEADING.search(text, 0, _HEADLINE_WITHIN)
    headline = f"{capture.title} {heading[0].partition('</h1')[0]}" if heading else capture.title
    not_found = kinds[SOFT_404].headlines
    if not_found.may_be_in(headline) and not_found.are_in(folded(headline)):
        return True
    return is_from_seed(capture.hops) and kinds[PARKED].phrases.are_in(
        folded(recognition.with_domains_named(headline))
    )


def _is_followed(link: Link, capture: Capture) -> bool:
    """A consent wall is no check: its own links may set the cookie that the site's pages need."""
    if capture.stand_in == CONSENT:
        return link.hop is not Hop.LINK or authority(link.url) == authority(capture.url)
    return capture.stand_in == SOFT_404 and link.hop is Hop.EMBED
