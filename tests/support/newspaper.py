"""A simulated newspaper, and a crawl of it by the real frontier and extractors on a false clock.

Every page has a clock, a counter, a token, an advert and a "most read" box in a plain div, which
differ at each request.
"""

import random
import time
from email.utils import formatdate
from typing import NamedTuple

from archivecrawl.common.http.spool import Spool
from archivecrawl.extract.chain import ExtractorChain
from archivecrawl.extract.html.extractor import HtmlExtractor
from archivecrawl.extract.news.extractor import MainContentExtractor
from archivecrawl.extract.xml.extractor import XmlExtractor
from archivecrawl.extract.xml.sitemap import SitemapExtractor
from archivecrawl.items import Capture, Exchange
from archivecrawl.job.config.profiles import load_profile
from tests.support.frontier_driver import Driver, host_frontier, make_job

SITE = "http://paper.test"
CHAIN = ExtractorChain(
    [HtmlExtractor(), SitemapExtractor(), XmlExtractor(), MainContentExtractor()]
)
_WORDS = "harbour council storm ferry school budget glacier farmer road vote team price".split()  # noqa: SIM905


def words(seed, count):
    return " ".join(random.Random(seed).choices(_WORDS, k=count)).capitalize()


def news_job(path, toml="", **layer):
    return make_job(path, toml, **load_profile("news", path), **layer)


class Newspaper:
    """Has an archive of older stories, and publishes one more every `every` seconds."""

    def __init__(self, archive, every):
        self.archive, self.every = archive, every
        self.start = self.now = time.time()
        #: By story: when it is corrected.
        self.corrections = {}
        self._chance = random.Random(0)

    def published(self, story):
        return self.start + (story - self.archive + 0.5) * self.every

    def latest(self, count):
        newest = self.archive + int((self.now - self.start) / self.every + 0.5) - 1
        return range(newest, max(newest - count, -1), -1)

    def updated(self, story):
        when = self.corrections.get(story, float("inf"))
        return when if when <= self.now else self.published(story)

    def answer(self, path):
        """The media type, the body, and a value that changes when the real content does."""
        if path == "/":
            stories = self._chance.sample(self.latest(8), 8)
            body = "".join(map(self._teaser, stories)) + '<a href="/archive">Archive</a>'
            return "text/html", self._page(body), max(stories)
        if path == "/archive":
            return "text/html", "".join(map(self._teaser, range(self.archive))), 0
        if path == "/feed":
            items = "".join(
                f"<item><link>{SITE}/story/{n}</link><pubDate>{formatdate(self.updated(n))}</pubDate></item>"
                for n in self.latest(100)
            )
            return "application/rss+xml", f"<rss><channel>{items}</channel></rss>", items
        if path.endswith(".jpg"):
            return "image/jpeg", path, 0
        story = int(path.rpartition("/")[2])
        text = "".join(f"<p>{words(f'{story} {n}', 30)}.</p>" for n in range(4))
        text += f"<p>The cost is {int(self.updated(story)) % 9973} million.</p>"
        body = f'<h1>{words(story, 6)}</h1><img src="/{story}.jpg"><div>{text}</div>'
        return "text/html", self._page(body), self.updated(story)

    def _teaser(self, story):
        return (
            f'<div><h2><a href="/story/{story}">{words(story, 6)}</a></h2>'
            f"<p>{words(f'{story} 0', 15)}.</p></div>"
        )

    def _page(self, body):
        chance = self._chance
        read = "".join(
            f'<li><a href="/story/{n}">{words(n, 6)}</a></li>'
            for n in chance.sample(self.latest(8), 4)
        )
        return f"""<html><link rel="alternate" type="application/rss+xml" href="/feed">
        <div>{formatdate(self.now)}</div><input name="token" value="{chance.random()}">
        <div>{body}<div>{chance.randrange(9999)} views</div></div>
        <div><h3>Others are reading</h3><ol>{read}</ol></div>
        <div><a href="http://shop.test/{chance.random()}">{words(chance.random(), 5)}</a></div>"""


class Fetch(NamedTuple):
    at: float
    path: str
    #: It brought real content that no earlier fetch had.
    is_useful: bool
    annotations: list[str]


def crawl(paper, job, seconds):
    """Every fetch in that many of the newspaper's seconds, and how many URLs are left queued."""
    frontier = host_frontier(job, clock=lambda: paper.now)
    driver, fetches, known = Driver(frontier, job), [], set()
    driver.seed(f"{SITE}/")
    while paper.now < paper.start + seconds:
        if entry := frontier.next():
            path = entry.url.removeprefix(SITE)
            mime, body, version = paper.answer(path)
            capture, payload = Capture(entry, job.config), Spool(body.encode())
            capture.started = capture.ended = paper.now
            headers = {b"content-type": [mime.encode()]}
            capture.receive(Exchange(200, payload, payload, headers=headers))
            CHAIN.extract_now(capture)
            capture.accepted = [link for link in capture.links if link.url.startswith(SITE)]
            frontier.finished(capture)
            fetches.append(
                Fetch(paper.now, path, (path, version) not in known, capture.annotations)
            )
            known.add((path, version))
        paper.now += job.config.politeness.min_delay
        driver.sync()
    queued = frontier.status().queued
    driver.close()
    return fetches, queued


def waits(paper, fetches):
    """For each new story that was captured, the seconds since it was published."""
    first = {fetch.path: fetch.at for fetch in reversed(fetches)}
    new = range(paper.archive, paper.latest(1)[0] + 1)
    return [first[f"/story/{n}"] - paper.published(n) for n in new if f"/story/{n}" in first]
