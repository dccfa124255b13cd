"""Chooses between HTTP/1.1 and HTTP/2 for a server, and remembers the choice in `host_data`."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.parser import VersionRefused
from archivecrawl.common.urls import origin
from archivecrawl.fetch.http.client import Reply
from archivecrawl.fetch.http.route import Route
from archivecrawl.frontier.politeness.delays import delay_for
from archivecrawl.items import Capture

#: How the `Upgrade` header of a 426 may name HTTP/2. Most name WebSocket or TLS.
_HTTP2_NAMES = frozenset({b"h2", b"h2c", b"http/2", b"http/2.0"})

Send = Callable[[Route], Awaitable[Reply]]


async def send_in_either_version(send: Send, route: Route, capture: Capture) -> Reply:
    """Sends a request, and if its version of HTTP is refused, again in the other one.

    The second request keeps the host's delay. Raises VersionRefused if neither gets a response.
    """
    setting = capture.config.fetch.http2
    if setting is False or route.forwarder:
        return await send(route)
    key = f"http2:{origin(capture.url)}"
    http2 = capture.host_data.get(key, setting is True)
    first = await _unless_refused(send, route._replace(http2=True) if http2 else route)
    if first and not _asks_for_other_version(first, capture):
        return first
    first_started = capture.started
    delay = delay_for(time.time() - first_started, capture.config.politeness)
    await asyncio.sleep(max(delay, capture.crawl_delay))
    capture.started = time.time()
    second = await _unless_refused(send, route._replace(http2=not http2))
    if second and not _asks_for_other_version(second, capture):
        if second.exchange:
            capture.host_data_updates[key] = not http2
        return second
    # The version was not the cause, so the refusal is the URL's answer.
    if first and (first.exchange or not second):
        capture.started = first_started
        return first._replace(ended=time.time())
    if second:
        return second
    raise VersionRefused


async def _unless_refused(send: Send, route: Route) -> Reply | None:
    try:
        return await send(route)
    except VersionRefused:
        return None


def _asks_for_other_version(reply: Reply, capture: Capture) -> bool:
    if head := reply.parser.head:
        if head.status != 426:
            return head.status == 505
        offers = head.tokens(b"upgrade")
        return not offers or not _HTTP2_NAMES.isdisjoint(offers)
    # A server with nothing but HTTP/2 may just hang up. Over TLS it has then chosen no protocol.
    # Without TLS nothing tells it from a failing server, so only robots.txt's first try counts.
    if not reply.parser.is_untouched or reply.cut_by is Truncation.TIME:
        return False
    if reply.connection.tls:
        return not reply.connection.alpn
    return capture.url.endswith("/robots.txt") and not capture.entry.attempts
