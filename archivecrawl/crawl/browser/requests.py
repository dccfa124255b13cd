"""A request as the browser makes it, and a response as the browser takes it."""

from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

from archivecrawl.common.urls import seen_key
from archivecrawl.common.warc.cdxj import method_and_query, with_method
from archivecrawl.items import Exchange

#: A larger response is archived, but the browser is not given it.
MAX_BODY = 32_000_000

#: A page is only looked at, so its PUT, PATCH and DELETE requests are not sent.
_METHODS = ("GET", "HEAD", "POST", "OPTIONS")
#: Reports that nothing waits for, and the type of a stream without an end.
_REPORTS = ("CSPViolationReport", "Ping")
_STREAM = "text/event-stream"
#: The crawl sets these headers itself, or they would ask for less than a whole response.
_NOT_PASSED_ON = (
    "accept-encoding",
    "accept-language",
    "connection",
    "content-length",
    "cookie",
    "host",
    "if-",
    "proxy-",
    "range",
    "sec-ch-",
    "transfer-encoding",
    "user-agent",
)
_UNDONE = (b"content-encoding", b"content-length", b"transfer-encoding")


@dataclass(frozen=True)
class BrowserRequest:
    """A request that a page has made."""

    url: str
    #: Chromium's word for the resource, such as "Image" or "XHR".
    kind: str = "Other"
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    @classmethod
    def from_event(cls, event: dict[str, Any]) -> Self:
        """From the DevTools protocol's `Fetch.requestPaused`."""
        request = event["request"]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        passed = {n: v for n, v in headers.items() if not n.startswith(_NOT_PASSED_ON)}
        parts = (b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
        return cls(
            request["url"], event["resourceType"], request["method"], passed, b"".join(parts)
        )

    @property
    def is_answerable(self) -> bool:
        if self.kind in _REPORTS or self.headers.get("accept") == _STREAM:
            return False
        return self.method in _METHODS and self.url.startswith(("http://", "https://"))

    @cached_property
    def indexed_url(self) -> str:
        """Its URL in an index, where the method and the body are part of the query."""
        content_type = self.headers.get("content-type", "")
        head = f"{self.method} / HTTP/1.1\r\nContent-Type: {content_type}\r\n\r\n"
        return with_method(self.url, *method_and_query(head.encode() + self.body))

    @cached_property
    def key(self) -> str:
        key = seen_key(self.indexed_url)
        return f"{key} {sha256(self.body).hexdigest()}" if self.is_known_by_body else key

    @property
    def is_known_by_body(self) -> bool:
        """Whether to compare bodies, as an index key can match many. Multipart ones never match."""
        is_multipart = self.headers.get("content-type", "").startswith("multipart/")
        return bool(self.body) and not is_multipart


#: Gives a request's response, or None for the browser to be told that it failed.
Answerer = Callable[[BrowserRequest], Awaitable[Exchange | None]]


def fulfill_params(exchange: Exchange) -> dict[str, Any] | None:
    """The arguments of `Fetch.fulfillRequest`, which takes a body without its encodings."""
    body = exchange.content(MAX_BODY)
    if len(body) == MAX_BODY:
        return None
    headers = b"".join(
        b"%s: %s\0" % (name, value.replace(b"\0", b" "))
        for name, values in exchange.headers.items()
        if name not in _UNDONE
        for value in values
    )
    return {
        "responseCode": exchange.status,
        # Chromium needs a phrase for any status that it does not know.
        "responsePhrase": "Archived",
        "binaryResponseHeaders": b64encode(headers).decode(),
        "body": b64encode(body).decode(),
    }
