"""The values that travel between the stages."""

from archivecrawl.items.capture import CAPTURE, Capture, Refusal, Rejection, capture_of
from archivecrawl.items.entry import Entry, Hop, Link, hop_count
from archivecrawl.items.exchange import Exchange, RecordLocation, Truncation
from archivecrawl.items.spool import Spool, sha1_label
from archivecrawl.items.status import Status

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
