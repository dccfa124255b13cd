"""Finds the import map of a script that a patch fetches again, since no log holds it."""

from contextlib import suppress

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.crawl.patch.survey import metadata_lines
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.extractor import HtmlExtractor
from archivecrawl.items import Capture, Entry
from archivecrawl.job.job import Job

#: The most scripts and redirects between a page and a module.
_MAX_DEPTH = 20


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
            lines = metadata_lines(job.folder, entry)
            if not (via := next((line[5:] for line in lines if line.startswith("via: ")), "")):
                break
    return ""
