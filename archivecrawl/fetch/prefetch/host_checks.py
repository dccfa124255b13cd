"""Fails the URLs of a host that has stopped answering, without a time-out for each."""

import time

from scrapy import Request

from archivecrawl.items import Refusal, Status, capture_of
from archivecrawl.items.notes import DEAD_UNTIL


class DeadHostMiddleware:
    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture and capture.notes.get(DEAD_UNTIL, 0) > time.time():
            raise Refusal(Status.CONNECT_FAILED, "deadHost")
