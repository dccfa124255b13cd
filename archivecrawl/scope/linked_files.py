"""Tells from its URL whether a link leads to a document or a media file, and not to a page."""

import re

from archivecrawl.common.urls import target

_DOCUMENTS = "pdf rtf csv epub doc[xm]? dot[xm]? xls[xmb]? xlt[xm]? pp[ts][xm]? potx o[dt][tspg]"
_PICTURES = "jpe?g png gif webp avif svg tiff? bmp heic jxl jp2"
_RECORDINGS = "mp[34] m4[abv] mpe?g aac flac wav aiff? og[agv] opus webm mov avi mkv wm[av] flv 3gp"
_EXTENSIONS = "|".join(f"{_DOCUMENTS} {_PICTURES} {_RECORDINGS}".split())
_SENDERS = r"download(?:[-_]?file)?|get[-_]?(?:file|doc(?:ument)?)|attachment"

_FILE = re.compile(
    # `/a.pdf`, and the name within a longer URL: `/a.pdf/view`, `/get?name=a.pdf`.
    rf"\.(?:{_EXTENSIONS})(?:$|[/;?&])"
    # A program that sends a file by its id: `/download.php?id=7`, `/download/7`, `/7/download`.
    rf"|/(?:{_SENDERS})(?:\.\w{{2,4}})?/?\?(?!(?:page|lang|utm_\w++)=)."
    rf"|/(?:{_SENDERS})/\d++(?:$|[/?])|/\d++/(?:{_SENDERS})/?$"
    # `?download=7`, `?action=download`, and WordPress's download manager.
    rf"|[?&](?:(?:download|wpdmdl)=|(?:action|do|task)=(?:{_SENDERS})(?:$|&))",
    re.IGNORECASE,
)


def is_document_or_media(url: str) -> bool:
    return bool(_FILE.search(target(url)))
