"""Fills in a login form as a person would."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from archivecrawl.urls import resolve

_SUBMIT = ".//input[@type='submit'] | .//button[not(@type) or @type='submit']"


class Submission(NamedTuple):
    url: str
    body: bytes


def fill_in(page: bytes, url: str, fields: Mapping[str, str]) -> Submission | None:
    """The page's form that has the most of `fields`, with its hidden tokens; None if none has."""
    from lxml import etree, html

    try:
        document = html.document_fromstring(page)
    except etree.ParserError:
        return None

    def shared(form: Any) -> int:
        return len(fields.keys() & set(form.inputs.keys()))

    form = max(document.forms, key=shared, default=None)
    if form is None or not shared(form):
        return None
    buttons = [(b.get("name"), b.get("value", "")) for b in form.xpath(_SUBMIT)[:1]]
    kept = [pair for pair in [*form.form_values(), *buttons] if pair[0] and pair[0] not in fields]
    base = resolve(str(document.xpath("string(//base/@href)")), url) or url
    action = resolve(form.get("action"), base) if form.get("action") else None
    values = [(name, value or "") for name, value in (*kept, *fields.items())]
    return Submission(action or url, urlencode(values).encode())
