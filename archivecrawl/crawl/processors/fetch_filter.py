"""The filter on the fetch stage: it keeps a URL from being fetched, or stops its download."""

from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers

from archivecrawl.crawl.processors.filters import Filter, before_response, while_body_grows
from archivecrawl.items import AttemptAborted, Capture, Status, capture_of
from archivecrawl.rules import Subject
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import job_of


class FetchFilter(Component):
    """Applies `filters.fetch` to the request, to the headers, and to the size as it grows."""

    def __init__(self, crawler: Crawler) -> None:
        folder = job_of(crawler).folder
        self._by_request = Filter(["fetch"], folder, before_response)
        self._by_head = Filter(["fetch"], folder)
        self._by_body_so_far = Filter(["fetch"], folder, while_body_grows)
        #: The downloads whose length was not declared.
        self._growing: WeakKeyDictionary[Request, Subject] = WeakKeyDictionary()
        crawler.signals.connect(self._headers_received, signals.headers_received)
        crawler.signals.connect(self._bytes_received, signals.bytes_received)

    def process_request(self, request: Request) -> None:
        if (capture := capture_of(request)) and self._by_request.rejects(capture):
            raise AttemptAborted(Status.BLOCKED_BY_PROCESSOR)

    def _headers_received(self, request: Request, headers: Headers, body_length: object) -> None:
        capture = capture_of(request)
        if capture is None or body_length == 0 or capture.status == 304:
            return
        subject = Subject.of_capture(capture)
        subject.status = capture.status or None
        subject.mime = _first_word(headers, b"Content-Type")
        subject.language = _first_word(headers, b"Content-Language") or None
        if isinstance(body_length, int) and body_length > 0:
            subject.size = body_length
            _stop_if_rejected(self._by_head, capture, subject)
        else:
            subject.size = 0
            self._growing[request] = subject
            _stop_if_rejected(self._by_body_so_far, capture, subject)

    def _bytes_received(self, request: Request, data: bytes) -> None:
        if (subject := self._growing.get(request)) and (capture := capture_of(request)):
            subject.size = (subject.size or 0) + len(data)
            _stop_if_rejected(self._by_body_so_far, capture, subject)


def _stop_if_rejected(by: Filter, capture: Capture, subject: Subject) -> None:
    if by.rejects(capture, subject):
        capture.annotations.append("midFetchAbort")
        raise StopDownload(fail=False)


def _first_word(headers: Headers, name: bytes) -> str:
    value = (headers.get(name) or b"").decode("latin-1")
    return value.partition(";")[0].partition(",")[0].strip().lower()
