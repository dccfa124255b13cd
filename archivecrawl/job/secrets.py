"""Keeps secrets out of what is logged and recorded."""

import re
from typing import Any

HIDDEN = "***"

_SECRET_NAME = re.compile(
    r"pass(word|$)|secret|token|(api|access).?key|authorization|^cookie$", re.I
)
_URL_PASSWORD = re.compile(r"(://[^/@:\s]*:)[^/\s]*@")


def hide_passwords(text: str) -> str:
    """Text with the password taken out of any URL in it."""
    return _URL_PASSWORD.sub(rf"\1{HIDDEN}@", text) if "@" in text else text


def redact(value: Any) -> Any:
    """A copy of nested settings, without those that look secret by their name or form."""
    if isinstance(value, dict):
        return {
            name: HIDDEN if item and _SECRET_NAME.search(str(name)) else redact(item)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return hide_passwords(value) if isinstance(value, str) else value
