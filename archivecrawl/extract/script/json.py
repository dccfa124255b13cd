"""Links in JSON."""

from collections.abc import Iterator
from typing import Any

import msgspec

from archivecrawl.common.iterables import batched
from archivecrawl.extract.document import Document, Reference
from archivecrawl.extract.guess import names_a_file
from archivecrawl.extract.script.js import js_references
from archivecrawl.extract.sniff import Format
from archivecrawl.items import Hop

#: No manifest is longer, and parsed JSON takes many times the room of its text.
_MAX_PARSED = 1_000_000
_BATCH_SIZE = 10_000
_MAX_ENDING = 4


class JsonExtractor:
    """Finds the links of web manifests, and guesses among any JSON's strings."""

    def extract(self, document: Document) -> None:
        if document.format is Format.JSON:
            if '"icons"' in document.text or '"start_url"' in document.text:
                document.add_all(_manifest_references(_parse(document.text)))
            document.add_all(_without_bare_names(json_references(document.text)))


def json_references(text: str) -> Iterator[Reference]:
    """JSON is read as a script is, so that neither damage nor depth hides its strings."""
    return js_references(text, "json/string")


def linked_data_references(text: str) -> Iterator[Reference]:
    """JSON-LD names profiles and authors on other sites, which as guesses would be fetched."""
    for reference, hop, context in json_references(text):
        is_page = "://" in reference and not names_a_file(reference)
        yield reference, Hop.LINK if is_page else hop, context


def _without_bare_names(references: Iterator[Reference]) -> Iterator[Reference]:
    """An API may give a file's name beside its whole URL, and the name then leads nowhere."""
    for batch in batched(references, _BATCH_SIZE):
        endings = {ending for url, _, _ in batch if "://" in url for ending in _endings(url)}
        yield from (each for each in batch if each[0] not in endings)


def _endings(url: str) -> list[str]:
    """The last segments of a URL; none for a page, as every site has an `index.html`."""
    segments = [] if url.endswith((".html", ".htm")) else url.split("/")[3:][-_MAX_ENDING:]
    return ["/".join(segments[start:]) for start in range(len(segments))]


def _manifest_references(manifest: dict[str, Any]) -> Iterator[Reference]:
    for part in (manifest, *_tables(manifest.get("shortcuts"))):
        for image in (*_tables(part.get("icons")), *_tables(part.get("screenshots"))):
            if isinstance(source := image.get("src"), str):
                yield source, Hop.EMBED, "manifest"
        if isinstance(page := part.get("start_url") or part.get("url"), str):
            yield page, Hop.LINK, "manifest"


def _parse(text: str) -> dict[str, Any]:
    try:
        return _table(msgspec.json.decode(text)) if len(text) <= _MAX_PARSED else {}
    except (msgspec.DecodeError, RecursionError):
        return {}


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _tables(value: Any) -> list[dict[str, Any]]:
    return [_table(each) for each in value] if isinstance(value, list) else []
