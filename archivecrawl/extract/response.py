"""The extractors for any Scrapy spider, with no job and no add-on."""

from functools import cache

from scrapy.http import Response
from scrapy.utils.misc import load_object

from archivecrawl.common.http.spool import Spool
from archivecrawl.common.urls import resolve
from archivecrawl.components import EXTRACTORS
from archivecrawl.extract.chain import ExtractorChain
from archivecrawl.items import Capture, Entry, Exchange, Link
from archivecrawl.job.config.model import JobConfig


def extract_links(response: Response) -> list[Link]:
    """Every link in a response's headers and body, each with its `url`, `hop` and `context`."""
    capture = Capture(Entry.for_seed(resolve(response.url) or response.url), JobConfig())
    body = Spool(response.body)
    headers = {name.lower(): values for name, values in response.headers.items()}
    capture.receive(Exchange(response.status, body, body, headers=headers))
    _chain().extract_now(capture)
    return capture.links


@cache
def _chain() -> ExtractorChain:
    # The favicon is not in the response, and a stand-in's links are, though a crawl drops them.
    left_out = ("favicon", "stand-ins")
    finders = (each for each in EXTRACTORS if each.stage and each.name not in left_out)
    return ExtractorChain([load_object(each.path)() for each in finders])
