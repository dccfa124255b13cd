"""The playlists, segments, keys and subtitles of an HLS stream."""

import re

from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.items import Hop

_REFERENCE = re.compile(r'^[ \t]*+([^#\s][^\r\n]*+)|[:,]URI="([^"\r\n]*+)"', re.MULTILINE)


class HlsExtractor:
    def extract(self, document: Document) -> None:
        if document.format is Format.HLS:
            found = _REFERENCE.finditer(document.text)
            document.add((each[1] or each[2] for each in found), Hop.EMBED, "hls")
