"""The values that travel between the stages."""

from archivecrawl.common.http.exchange import Exchange, RecordLocation, Truncation
from archivecrawl.common.http.spool import Spool, sha1_label
from archivecrawl.common.status import Status
from archivecrawl.items.capture import CAPTURE, Capture, Refusal, Rejection, capture_of
from archivecrawl.items.entry import Entry, Hop, Link, hop_count

__all__ = [
    "CAPTURE",
    "Capture",
    "Entry",
    "Exchange",
    "Hop",
    "Link",
    "RecordLocation",
    "Refusal",
    "Rejection",
    "Spool",
    "Status",
    "Truncation",
    "capture_of",
    "hop_count",
    "sha1_label",
]
