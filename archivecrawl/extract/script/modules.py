"""Passes a page's import map on to its scripts, and from each script to those that it imports.

A script is fetched long after its page, perhaps by another worker, so the map is stored with the
script's entry in the frontier.
"""

from msgspec.structs import replace

from archivecrawl.common.urls import authority
from archivecrawl.extract.document import Document
from archivecrawl.extract.script.import_maps import ImportMap
from archivecrawl.items import Hop, Link

#: A host's scripts are fetched again for so many maps with different prefixes, and for no more.
_MAPS_PER_HOST = 16
_HOSTS_KEPT = 10_000
#: Characters in all the copies of a map that one document's links take to the frontier.
_MAX_COPIED = 16_000_000
#: The contexts of the scripts that run in the page. A worker has no import map.
_SCRIPTS = ("script/@src", "js/import", "js/chunk")


class ImportMapExtractor:
    """Sets `import_map` on the links to scripts that the other extractors found."""

    def __init__(self) -> None:
        self._digests: dict[str, set[str]] = {}

    def extract(self, document: Document) -> None:
        capture, entry = document.capture, document.capture.entry
        if document.import_map:
            text, is_whole = document.import_map.as_text()
            if not is_whole:
                document.cut_short("importmap")
            variant = self._variant(authority(document.url), ImportMap.from_text(text))
        else:
            text, variant = entry.import_map, entry.variant
        if not text:
            return
        room = _MAX_COPIED
        for number, link in enumerate(capture.links):
            if _is_script(link) or (entry.import_map and link.hop is Hop.REDIRECT):
                if (room := room - len(text)) < 0:
                    document.cut_short("importmap")
                    return
                capture.links[number] = replace(link, import_map=text, variant=variant)

    def _variant(self, host: str, import_map: ImportMap) -> str:
        """A script that was read without these prefixes must be read again with them."""
        if not (digest := import_map.prefix_digest()):
            return ""
        if len(self._digests) >= _HOSTS_KEPT:
            self._digests.clear()
        known = self._digests.setdefault(host, set())
        if len(known) < _MAPS_PER_HOST:
            known.add(digest)
        return f"map-{digest}:" if digest in known else ""


def _is_script(link: Link) -> bool:
    if link.context in _SCRIPTS:
        return True
    # Only the first reference to a URL is kept, and that may be a preload. A guess may be a
    # script that another one loads.
    is_loaded = link.hop in (Hop.EMBED, Hop.SPECULATIVE) and link.context != "js/worker"
    return is_loaded and link.url.partition("?")[0].endswith((".js", ".mjs"))
