"""Requests other than GET, as replay tools index them: with the method and body as a query."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_plus, urlencode

from archivecrawl.common.http.head import parse_head

_MAX_QUERY = 4096
_FORM = "application/x-www-form-urlencoded"


def method_and_query(request: bytes) -> tuple[str, str]:
    """Of a request as it was sent. Both are empty for a GET, and where there was no request."""
    if not request or request.startswith(b"GET "):
        return "", ""
    head, _, body = request.partition(b"\r\n\r\n")
    method = head.partition(b" ")[0].decode("latin-1").upper()
    if method not in ("POST", "PUT") or not body:
        return method, ""
    content_type = parse_head(head).headers.get(b"content-type", [b""])[-1]
    return method, _as_query(body, content_type.decode("latin-1"))[:_MAX_QUERY]


def with_method(url: str, method: str, query: str) -> str:
    if not method:
        return url
    return f"{url}{'&' if '?' in url else '?'}__wb_method={method}{query and '&'}{query}"


def _as_query(body: bytes, content_type: str) -> str:
    try:
        if content_type.startswith(_FORM):
            return unquote_plus(body.decode())
        if content_type.startswith("multipart/"):
            return urlencode(_parts(body, content_type))
        if content_type.startswith(("application/json", "text/plain")):
            return urlencode(_numbered(_leaves(json.loads(body), "")))
    except (ValueError, RecursionError):
        if content_type.startswith("application/json"):
            return ""
    return f"__wb_post_data={b64encode(body[:_MAX_QUERY]).decode()}"


def _parts(body: bytes, content_type: str) -> list[tuple[Any, Any]]:
    from email import message_from_bytes

    message: Any = message_from_bytes(
        f"Content-Type: {content_type}\r\n\r\n".encode("latin-1") + body
    )
    if not message.is_multipart():
        raise ValueError("no boundary")
    return [
        (part.get_param("name", header="content-disposition"), part.get_payload(decode=True))
        for part in message.get_payload()
    ]


def _leaves(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Each plain value, as JavaScript would print it, under the name nearest to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif name:
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        yield name, value if isinstance(value, str) else json.dumps(value)


def _numbered(pairs: Iterator[tuple[str, str]]) -> list[tuple[str, str]]:
    seen: Counter[str] = Counter()
    numbered = []
    for name, value in pairs:
        seen[name] += 1
        numbered.append((name if seen[name] == 1 else f"{name}.{seen[name]}_", value))
    return numbered
