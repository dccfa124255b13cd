"""Takes the secrets out of a capture before it is written. Other traffic stays byte for byte."""

import asyncio
import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qsl, quote_plus, urlencode

import msgspec
from scrapy.crawler import Crawler

from archivecrawl.common.http.head import parse_head
from archivecrawl.common.http.spool import IN_MEMORY, Spool
from archivecrawl.common.urls.parts import userinfo, without_userinfo
from archivecrawl.items import Capture, Exchange
from archivecrawl.job.secrets import HIDDEN, is_secret_header, secret_headers
from archivecrawl.runtime.context import job_of
from archivecrawl.runtime.secrets.tracker import Secrets
from archivecrawl.runtime.secrets.values import (
    fields_of,
    passwords_in_body,
    passwords_in_query,
    without,
)

#: A larger page is not searched for secrets.
MAX_SEARCHED = 64_000_000

_MASK = HIDDEN.encode()
_MASKED_BODY = "maskedBody"
_HEADER = re.compile(rb"^([^\s:]++)([ \t]*+:[ \t]*+)([^\r\n]*+(?:\r?\n[ \t][^\r\n]*+)*+)", re.M)
_COOKIE = re.compile(rb"(^|;)(\s*+[^=;]*+=|\s*+)[^;]++")
_FRAMING = re.compile(
    rb"^(?:content-(?:length|encoding|md5)|transfer-encoding)[ \t]*:.*\n", re.I | re.M
)
_TEXT = re.compile(r"^$|^text/|json|xml|script|urlencoded|mpegurl")
_TOKEN_FIELD = re.compile(r"token|session|jwt|secret|key$|^sid$", re.IGNORECASE)


class Masked(NamedTuple):
    """What is to be stored in place of a capture's own exchange."""

    exchange: Exchange
    #: The records ("response", "request", "metadata") that differ from what was sent.
    records: frozenset[str] = frozenset()


def stored_url(capture: Capture, url: str) -> str:
    """A URL without its user and password, which is also how replay tools look it up."""
    return url if "@" not in url or capture.config.warc.keep_secrets else without_userinfo(url)


class Masker:
    """Makes a masked copy of an exchange, since a login or a browser still reads the real one."""

    def __init__(self, crawler: Crawler) -> None:
        self._secrets = Secrets.of(crawler)
        self._keeps_secrets = job_of(crawler).config.warc.keep_secrets

    async def mask(self, capture: Capture, exchange: Exchange) -> Masked:
        """Returns what to store. The URL, title and links are masked in place, for the log."""
        sites, values = self._secrets.sites, self._secrets.values
        has_password = (
            userinfo(capture.url)
            or userinfo(capture.via)
            or b"\nProxy-Authorization:" in exchange.request
        )
        if self._keeps_secrets or not (sites or values or has_password or capture.sends_secret):
            return Masked(exchange)
        is_secret = capture.sends_secret or capture.entry.url in sites
        if is_secret:
            self._learn_from_login(capture, exchange)
        known = values.of(capture.entry.url, capture.via)
        names = _Names(capture, is_secret=is_secret)
        in_metadata = _mask_metadata(capture, names, known)
        head = _mask_head(exchange.head, names, known)
        interim = _mask_head(exchange.interim, names, known)
        trailers = _mask_head(exchange.trailers, names, known)
        in_metadata |= (interim, trailers) != (exchange.interim, exchange.trailers)
        stored = replace(exchange, head=head, interim=interim, trailers=trailers)
        _mask_request(stored, names, known)
        if known and (is_secret or capture.url != capture.entry.url):
            is_slow = exchange.payload.size > IN_MEMORY or exchange.header(b"content-encoding")
            work = partial(_mask_body, stored, known)
            is_changed = await asyncio.to_thread(work) if is_slow else work()
            if is_changed and _MASKED_BODY not in capture.annotations:
                capture.annotations.append(_MASKED_BODY)
        if stored.head != exchange.head:
            stored.headers = parse_head(stored.head).headers
        in_url = capture.url != capture.entry.url or bool(userinfo(capture.url))
        changed = {
            "response": in_url or stored.head != exchange.head or stored.body is not exchange.body,
            "request": in_url or stored.request != exchange.request,
            "metadata": in_url or in_metadata,
        }
        # The head of a 304 is stored in the metadata record.
        changed["metadata"] |= bool(capture.original) and changed["response"]
        return Masked(stored, frozenset(kind for kind in changed if changed[kind]))

    def _learn_from_login(self, capture: Capture, exchange: Exchange) -> None:
        """An API answers a login with the session in its body."""
        if exchange.has_secret_body and "json" in exchange.mime:
            for name, value in fields_of(exchange.content(IN_MEMORY)):
                if _TOKEN_FIELD.search(name):
                    self._secrets.values.add(capture.entry.url, name, value)


class _Names:
    """Which headers of one exchange are secret, and which parameters of its URL."""

    def __init__(self, capture: Capture, *, is_secret: bool) -> None:
        self.is_secret_site = is_secret
        self._headers = {
            name.lower().encode() for name in secret_headers(capture.config.fetch.headers)
        }
        self._headers.add(b"proxy-authorization")
        if userinfo(capture.url):
            self._headers.add(b"authorization")
        # Only a link has a context, and a key in a link is one that its page shows to all.
        is_spiders = capture.sends_secret and not capture.entry.context
        passwords = passwords_in_query(capture.url) if is_spiders else []
        self._parameters = [quote_plus(name).encode() for name, _ in passwords]

    def __contains__(self, name: bytes) -> bool:
        return name in self._headers or (self.is_secret_site and is_secret_header(name))

    def mask_parameters(self, data: bytes) -> bytes:
        for name in self._parameters:
            data = re.sub(rb"(?<=[?&]%s=)[^&\s]+" % re.escape(name), _MASK, data)
        return data


def _mask_head(head: bytes, names: _Names, known: list[bytes]) -> bytes:
    def mask(header: re.Match[bytes]) -> bytes:
        name, value = header[1].lower(), header[3]
        if names.is_secret_site and name in (b"cookie", b"set-cookie", b"set-cookie2"):
            # The names stay, and so do the attributes that follow a cookie that is set.
            value = _COOKIE.sub(rb"\1\2" + _MASK, value, count=0 if name == b"cookie" else 1)
        elif name in names and value:
            value = _MASK
        return header[1] + header[2] + value

    return without(names.mask_parameters(_HEADER.sub(mask, head)), known)


def _mask_request(stored: Exchange, names: _Names, known: list[bytes]) -> None:
    head, blank, body = stored.request.partition(b"\r\n\r\n")
    if body and (stored.has_secret_body or (names.is_secret_site and passwords_in_body(body))):
        stored.has_secret_body, masked = True, _mask_form(body)
    else:
        masked = without(body, known)
    if masked != body:
        head = re.sub(rb"(?im)^(content-length: *)\d+", rb"\g<1>%d" % len(masked), head)
    stored.request = _mask_head(head, names, known) + blank + masked


def _mask_form(body: bytes) -> bytes:
    """Every field of a login is masked. Only the names of a URL-encoded form's are kept."""
    if not re.fullmatch(rb"(?:[\w%.+*\[\]-]++=[^&\s]*+&?)++", body):
        return _MASK
    pairs = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    return urlencode([(name, HIDDEN) for name, _ in pairs], safe="*", encoding="latin-1").encode()


def _mask_body(stored: Exchange, known: list[bytes]) -> bool:
    """A text that repeats a secret is stored without it, and without chunks or compression."""
    if not _TEXT.search(stored.mime) or stored.payload.size > MAX_SEARCHED:
        return False
    content = stored.content(MAX_SEARCHED + 1)
    if len(content) > MAX_SEARCHED or (masked := without(content, known)) == content:
        return False
    stored.body = stored.payload = Spool(masked)
    if stored.head:
        lines = _FRAMING.sub(b"", stored.head).rstrip(b"\r\n")
        stored.head = b"%s\r\nContent-Length: %d\r\n\r\n" % (lines, len(masked))
    return True


def _mask_metadata(capture: Capture, names: _Names, known: list[bytes]) -> bool:
    """Masks the capture's own fields. True if a field of the metadata record held a secret."""

    def mask(text: str) -> str:
        data = names.mask_parameters(text.encode(errors="surrogatepass"))
        return without(data, known).decode(errors="surrogatepass")

    before = capture.via, capture.seed, capture.title, capture.links
    capture.url, capture.via, capture.seed, capture.title = map(mask, (capture.url, *before[:3]))
    urls = "\n".join([link.url for link in capture.links])
    masked = mask(urls)
    if written := userinfo(capture.url):  # relative links inherit it
        masked = masked.replace(mask(f"//{written}@"), "//")
    if masked != urls:
        pairs = zip(capture.links, masked.split("\n"), strict=True)
        capture.links = [msgspec.structs.replace(link, url=url) for link, url in pairs]
    has_userinfo = bool(userinfo(capture.via) or userinfo(capture.seed))
    return has_userinfo or before != (capture.via, capture.seed, capture.title, capture.links)
