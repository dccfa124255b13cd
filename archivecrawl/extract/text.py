"""Cuts a document into blocks of text, from which the frontier tells whether it is new."""

import re
from itertools import islice, repeat
from zlib import crc32

from archivecrawl.common.urls import authority
from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.items import MEDIA_BLOCK, SCRIPT_BLOCK, SUBJECT_BLOCK, Capture, Hop

_TEXT_FORMATS = (Format.HTML, Format.XML, Format.JSON)
#: A larger document is known by its digest alone, as a picture is.
_MAX_CHARACTERS = 2_000_000
_MAX_BLOCKS = 20_000
#: What is left open runs to the end, which keeps the time linear.
_CODE = re.compile(
    rb"<(?:script(?=[\s>])[^>]*+>?((?:[^<]++|<(?!/script))*+)"
    rb"|style(?=[\s>])(?:[^<]++|<(?!/style))*+|!--(?:[^-]++|-(?!->))*+)",
    re.IGNORECASE,
)
_HEADING = re.compile(rb"<[hH]1[^<>]*+>(?:\s*+<[^<>]*+>){0,3}+\s*+([^<]++)")
#: Between a page's own title and its site's name.
_SEPARATOR = re.compile(r" [-|–—·«»:]+ ")
_HEADINGS = 3
_TEXT = re.compile(rb">\s*+([^<]++)")
#: The embeds that a reader sees or hears. Pages make up the others' URLs from their own.
_SHOWN = (
    *("img/", "image/", "amp-img/", "source/", "video/", "audio/", "object/", "embed/"),
    *("iframe/", "frame/", "div/", "css"),
)


class TextExtractor:
    """Fills in `capture.text_blocks` with a document's text, inline scripts and media URLs."""

    def extract(self, document: Document) -> None:
        capture = document.capture
        is_text = document.format in _TEXT_FORMATS or document.mime.startswith("text/")
        if not (is_text and document.is_success and capture.config.scope.learn_traps):
            return
        if document.format in (Format.CSS, Format.JS) or len(document.content) > _MAX_CHARACTERS:
            return
        if capture.entry.is_presumed_new and not _has_dynamic_links(capture):
            capture.text_blocks = {}
            return
        parts = _CODE.split(b">" + document.text.encode())
        blocks = _TEXT.findall(markup := b"<".join(parts[::2]))
        subjects = [part.encode() for part in _SEPARATOR.split(capture.title, 2)]
        subjects += [found[1] for found in islice(_HEADING.finditer(markup), _HEADINGS)]
        blocks += [SUBJECT_BLOCK + subject for subject in subjects if subject]
        blocks += [SCRIPT_BLOCK + script for script in parts[1::2] if script]
        embed = Hop.EMBED
        blocks += [
            MEDIA_BLOCK + link.url.encode()
            for link in capture.links
            if link.hop is embed and link.context.startswith(_SHOWN)
        ]
        # The host is part of each checksum, since all hosts' checksums are kept together.
        checksums = map(crc32, blocks, repeat(crc32(capture.entry.host.encode())))
        if len(by_checksum := dict(zip(checksums, blocks, strict=True))) <= _MAX_BLOCKS:
            capture.text_blocks = by_checksum or {0: b""}


def _has_dynamic_links(capture: Capture) -> bool:
    """Such links may lead to other views of the page, which are known by its text."""
    queried = [link for link in capture.links if "?" in link.url]
    return bool(queried) and any(
        link.hop is Hop.LINK and authority(link.url) == capture.entry.host for link in queried
    )
