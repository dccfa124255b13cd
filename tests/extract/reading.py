"""Runs the built-in extractors over one response, without a crawl."""

from msgspec.structs import replace
from scrapy.utils.misc import load_object

from archivecrawl.common.http.spool import Spool
from archivecrawl.components import EXTRACTORS
from archivecrawl.extract.chain import ExtractorChain
from archivecrawl.items import Capture, Entry, Exchange
from archivecrawl.job.config.model import ExtractConfig, JobConfig

SITE = "http://site.test"
PAGE = f"{SITE}/d/page"


def chain(without="favicon"):
    finders = (each for each in EXTRACTORS if each.stage and each.name != without)
    return ExtractorChain([load_object(each.path)() for each in finders])


_CHAIN = chain()


def received(body="", mime="text/html", *, status=200, headers=(), settings=None, **entry):
    """`entry` may give the `url`, and the `hops`, `via` and `context` that led to it."""
    config = JobConfig(extract=ExtractConfig(**settings or {}))
    capture = Capture(replace(Entry.for_seed(PAGE), **entry), config)
    payload = Spool(body.encode() if isinstance(body, str) else body)
    exchange = Exchange(status, payload, payload)
    for line in [*headers, *[f"Content-Type: {mime}"] * bool(mime)]:
        name, _, value = (line.encode() if isinstance(line, str) else line).partition(b": ")
        exchange.headers.setdefault(name.lower(), []).append(value)
    capture.receive(exchange)
    return capture


def read(*args, **kwargs):
    capture = received(*args, **kwargs)
    _CHAIN.extract_now(capture)
    assert not any(word.startswith("err=") for word in capture.annotations)
    return capture


def short(capture):
    """Its links as `E:a.png L:/b`: relative to the page or to the site, where they can be."""
    return [
        f"{link.hop}:{link.url.removeprefix(f'{SITE}/d/').removeprefix(SITE)}"
        for link in capture.links
    ]


def assert_finds(expected, *args, **kwargs):
    assert sorted(short(read(*args, **kwargs))) == sorted(expected.split())


def pdf(*addresses, title="Report"):
    """A PDF of one page, with a link to each address."""
    links = " ".join(
        f"<</Type/Annot/Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({address})>>>>"
        for address in addresses
    )
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Annots[{links}]>>",
        f"<</Title({title})>>",
    ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Info 4 0 R>>\n%%EOF\n".encode()
