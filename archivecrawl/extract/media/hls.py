"""Links in HLS playlists."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import parse_qsl

from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.items import Hop

_REFERENCE = re.compile(
    r'^[ \t]*+([^#\s][^\r\n]*+)|[:,] ?(?:X-ASSET-)?URI="([^"\r\n]*+)"', re.MULTILINE
)
_DEFINITION = re.compile(r"^#EXT-X-DEFINE:([^\r\n]{0,2048})", re.MULTILINE)
_ATTRIBUTE = re.compile(r'(NAME|VALUE|QUERYPARAM)="([^"]*+)"')
_VARIABLE = re.compile(r"\{\$([\w-]++)\}")
#: In a playlist, and in one of its references.
_MAX_DEFINITIONS = 100
_MAX_VARIABLES = 8


class HlsExtractor:
    """Finds a stream's playlists, segments, keys and subtitles."""

    def extract(self, document: Document) -> None:
        if document.format is not Format.HLS:
            return
        found = (each[1] or each[2] for each in _REFERENCE.finditer(document.text))
        # Variables can expand a short playlist greatly, so references are counted, not links.
        first = islice(found, document.capture.config.extract.max_links)
        document.add(_filled(first, _variables(document)), Hop.EMBED, "hls")
        if next(found, None):
            document.cut_short("links")


def _variables(document: Document) -> dict[str, str]:
    query, variables = dict(parse_qsl(document.url.partition("?")[2])), {}
    for line in islice(_DEFINITION.finditer(document.text), _MAX_DEFINITIONS):
        given = dict(_ATTRIBUTE.findall(line[1]))
        if "NAME" in given:
            variables[given["NAME"]] = given.get("VALUE", "")
        elif (name := given.get("QUERYPARAM", "")) in query:
            variables[name] = query[name]
    return variables


def _filled(references: Iterator[str], variables: dict[str, str]) -> Iterator[str]:
    """Leaves out references with a variable that only the parent playlist defines."""
    for reference in references:
        filled = _VARIABLE.sub(lambda v: variables.get(v[1], v[0]), reference, _MAX_VARIABLES)
        if "{$" not in filled:
            yield filled
