"""Finds the passwords and keys in a request that no setting of the job's put there."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from archivecrawl.job.secrets import is_password_field

#: No login form is larger, and a request's body is read no further.
_MAX_BODY = 100_000
_PART = re.compile(r'; *name="([^"\r\n]*+)"(?:\r\n[^\r\n]++)*+\r\n\r\n([^\r\n]*+)')

Fields = list[tuple[str, str]]


def passwords_in_query(url: str) -> Fields:
    return _passwords(parse_qsl(url.partition("?")[2])) if "?" in url else []


def passwords_in_body(body: bytes) -> Fields:
    """By what the body looks like, as its declared type may be wrong."""
    return _passwords(fields_of(body)) if body else []


def fields_of(body: bytes) -> Fields:
    """The names and values in a form, whether it is URL-encoded, multipart or JSON."""
    text = body[:_MAX_BODY].decode(errors="replace").lstrip()
    if text.startswith("--"):
        return _PART.findall(text)
    if not text.startswith(("{", "[")):
        return parse_qsl(text)
    try:
        return list(_strings(json.loads(text), ""))
    except (ValueError, RecursionError):
        return []


def _passwords(fields: Fields) -> Fields:
    return [(name, value) for name, value in fields if value and is_password_field(name)]


def _strings(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
    elif isinstance(value, str):
        yield name, value
