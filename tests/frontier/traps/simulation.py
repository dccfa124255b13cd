"""Crawls a site that is a function, with the real extractors, scope and frontier."""

from archivecrawl.common.urls import target
from archivecrawl.extract.document import Document
from archivecrawl.extract.hints import add_hints
from archivecrawl.extract.html.extractor import HtmlExtractor
from archivecrawl.extract.software import load_software
from archivecrawl.extract.text import TextExtractor
from archivecrawl.rules import Subject
from archivecrawl.scope.policy import build_scope
from tests.extract.reading import SITE, received
from tests.support.frontier_driver import Driver, host_frontier, make_job


class Simulation(Driver):
    def __init__(self, site, path, toml="", worker="main", **layer):
        job = make_job(path, toml, **layer)
        self.site, self.fetched, self.bodies, self.left = site, [], [], {}
        self._scope, self._software = build_scope(job, [f"{SITE}/"]), load_software(job)
        super().__init__(host_frontier(job, worker, report_left=self._report_left), job)
        self.seed(f"{SITE}/")

    def crawl(self, most=3000):
        """Returns the paths that this call fetched."""
        start = len(self.fetched)
        while len(self.fetched) < start + most and (entry := self.take()):
            self._fetch(entry)
        return self.fetched[start:]

    def missed(self):
        """The site's content is given as paths, or as texts where its paths vary."""
        fetched = set(self.fetched)
        lacking = [each for each in self.site.content if each not in fetched]
        return [each for each in lacking if each[0] == "/" or each not in "".join(self.bodies)]

    def _report_left(self, entry, rule):
        self.left[target(entry.url)] = rule

    def _fetch(self, entry):
        self.fetched.append(path := target(entry.url))
        self.left.pop(path, None)
        body = self.site.answer(path)
        mime = "image/png" if isinstance(body, bytes) else "text/html"
        self.bodies += [body] if isinstance(body, str) else []
        capture = received(body or "", mime, status=200 if body else 404, url=entry.url)
        capture.entry, capture.config, capture.barren_hops = (
            entry,
            self.job.config,
            entry.barren_hops,
        )
        capture.started = capture.ended = self.clock()
        document = Document(capture, capture.exchange)
        HtmlExtractor().extract(document)
        TextExtractor().extract(document)
        if mime == "text/html":
            add_hints(document, self._software)
        capture.accepted = [link for link in capture.links if self._is_in_scope(entry, link)]
        self.frontier.finished(capture)

    def _is_in_scope(self, entry, link):
        if not link.url.startswith(SITE):
            return False
        admitted = self._scope.admitted
        subject = Subject(link.url, entry.hops_to(link), entry.url, entry.seed, link.context)
        return link.url in admitted or (
            self._scope.judge(subject).accepted and admitted.add(link.url)
        )
