"""Takes secrets from the environment, and keeps them out of what is logged and recorded."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

HIDDEN = "***"

_SECRET_NAME = re.compile(
    r"pass(word|$)|secret|token|(api|access).?key|authorization|^cookie$", re.I
)
_SECRET_HEADER = re.compile(
    r"pass(word|$)|secret|token|(api|access).?key|(?<!websocket)(?<!idempotency)[-_]key$"
    r"|authorization|\bauth\b|session|\bjwt\b",
    re.I,
)
_PASSWORD_FIELD = re.compile(
    r"pass(?:w|phrase|code|$)|pwd|(?:^|[\W_])(?:pw|pin)\b|lykilor|secret"
    r"|api.?key|(?:access|auth|refresh|private).?(?:token|key)",
    re.I,
)
_URL_PASSWORD = re.compile(r"(://[^/@:\s]*:)[^/\s]*@")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def expand(text: str) -> str:
    """Text from a job's settings, with each `${NAME}` replaced. Never for text from the web."""
    return _VARIABLE.sub(lambda variable: os.environ[variable[1]], text)


def expand_url(url: str) -> str:
    """As `expand`, but escapes values in the user and password, which may hold any character."""
    login, at, rest = url.rpartition("@")
    login = _VARIABLE.sub(lambda variable: quote(os.environ[variable[1]], safe=""), login)
    return login + at + expand(rest)


def unset_variables(text: str) -> list[str]:
    return [name for name in dict.fromkeys(_VARIABLE.findall(text)) if not os.environ.get(name)]


@lru_cache(maxsize=1024)
def is_secret_header(name: bytes) -> bool:
    """Whether a header is named as if it held a password or a key. `Cookie` is not."""
    return bool(_SECRET_HEADER.search(name.decode("latin-1")))


def is_password_field(name: str) -> bool:
    """Whether a form's field or a query's parameter is named as a password or a key is."""
    return bool(_PASSWORD_FIELD.search(name))


def secret_headers(headers: Mapping[str, str]) -> list[str]:
    """The names of the `fetch.headers` that look secret, or whose values use a variable."""
    return [
        name
        for name, value in headers.items()
        if is_secret_header(name.encode()) or name.lower() == "cookie" or has_variable(value)
    ]


def has_variable(text: str) -> bool:
    return bool(_VARIABLE.search(text))


def hide_passwords(text: str) -> str:
    """Text with the password taken out of any URL in it."""
    return _URL_PASSWORD.sub(rf"\1{HIDDEN}@", text) if "@" in text else text


def redact(value: Any) -> Any:
    """A copy of nested settings, without those that look secret by their name or form."""
    if isinstance(value, dict):
        return {name: _redact_key(str(name), item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return hide_passwords(value) if isinstance(value, str) else value


def _hide_whole(urls: Any) -> Any:
    """Any part of a notification URL may be its key. Only a bare `${NAME}` is no secret."""
    if isinstance(urls, list | tuple):
        return [_hide_whole(url) for url in urls]
    return urls if _VARIABLE.fullmatch(str(urls)) else HIDDEN


def _redact_key(name: str, value: Any) -> Any:
    if name == "fields" and isinstance(value, dict):  # a login form's, which have any names
        return dict.fromkeys(value, HIDDEN)
    if name.lower() == "notify" and isinstance(value, dict):
        return {key: _hide_whole(urls) for key, urls in value.items()}
    if name == "free_keys":  # of `[metadata]`, which are published whatever their names
        return value
    if name == "headers" and isinstance(value, dict):
        return value | dict.fromkeys(secret_headers({k: str(v) for k, v in value.items()}), HIDDEN)
    return HIDDEN if value and _SECRET_NAME.search(name) else redact(value)
