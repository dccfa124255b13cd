"""Takes secrets from the environment, and keeps them out of what is logged and recorded."""

import os
import re
from typing import Any
from urllib.parse import quote

HIDDEN = "***"

_SECRET_NAME = re.compile(
    r"pass(word|$)|secret|token|(api|access).?key|authorization|^cookie$", re.I
)
_URL_PASSWORD = re.compile(r"(://[^/@:\s]*:)[^/\s]*@")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def expand(text: str) -> str:
    """Text from a job's settings, with each `${NAME}` replaced. Never for text from the web."""
    return _VARIABLE.sub(lambda variable: os.environ[variable[1]], text)


def expand_url(url: str) -> str:
    """A user or a password may hold any character, so there the values are escaped."""
    login, at, rest = url.rpartition("@")
    login = _VARIABLE.sub(lambda variable: quote(os.environ[variable[1]], safe=""), login)
    return login + at + expand(rest)


def unset_variables(text: str) -> list[str]:
    return [name for name in dict.fromkeys(_VARIABLE.findall(text)) if not os.environ.get(name)]


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _VARIABLE.search(value))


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


def _redact_key(name: str, value: Any) -> Any:
    if name == "fields" and isinstance(value, dict):  # a login form's, which have any names
        return dict.fromkeys(value, HIDDEN)
    return HIDDEN if value and _SECRET_NAME.search(name) else redact(value)
