"""Reads from the archive what a referrer said of a URL, since crawl.log does not hold that."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.blocks import read_start
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.extractor import HtmlExtractor
from archivecrawl.items import Capture, Entry, Hop, Link
from archivecrawl.job.archive.captures import companion_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job

_MAX_METADATA = 64_000_000
#: The most scripts and redirects between a page and a module.
_MAX_DEPTH = 20


def outlinks(folder: JobFolder, entry: IndexEntry) -> Iterator[Link]:
    """The links that a capture's metadata record lists."""
    for value in _metadata_values(folder, entry, "outlink"):
        url, hop, context = value.split(" ", 2)
        yield Link(url, Hop(hop), context)


def restore_contexts(folder: JobFolder, entries: list[Entry]) -> None:
    """Gives entries their contexts back, by which the scope admits listed pages and deep embeds."""
    by_referrer: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        # Most are plain links, which the scope judges without a context.
        if entry.via and not entry.hops.endswith(Hop.LINK):
            by_referrer[entry.via][entry.url] = entry
    for via, found_there in by_referrer.items():
        with suppress(JobError):
            referrer = archived.find(folder, BrowserRequest(via))
            for link in outlinks(folder, referrer) if referrer else ():
                if found := found_there.pop(link.url, None):
                    found.context = link.context


def import_map_above(job: Job, via: str) -> str:
    """The map of the archived page at `via`, or of the page that led there, for an `Entry`."""
    with suppress(JobError):
        for _ in range(_MAX_DEPTH):
            request = BrowserRequest(via)
            if not (entry := archived.find(job.folder, request)):
                break
            if (exchange := archived.response(job.folder, request)) and exchange.status < 300:
                document = Document(Capture(Entry.for_seed(via), job.config_for(via)), exchange)
                HtmlExtractor().extract(document)
                if document.import_map is not None:
                    return document.import_map.as_text()[0]
            if not (via := "".join(_metadata_values(job.folder, entry, "via"))):
                break
    return ""


def _metadata_values(folder: JobFolder, entry: IndexEntry, name: str) -> list[str]:
    with companion_of(folder, entry, "metadata") as record:
        content = read_start(record, _MAX_METADATA) if record else b""
    fields = (line.partition(": ") for line in content.decode(errors="replace").split("\r\n"))
    return [value for field, _, value in fields if field == name]
