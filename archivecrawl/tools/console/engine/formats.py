"""Renders one structure as Heritrix's XML or as JSON, whichever the client asks for."""

import re
from collections.abc import Mapping
from typing import Any

from aiohttp import web
from lxml import etree

Document = dict[str, Any]

#: It names no encoding, since lxml refuses text that does, and clients give it text.
_DECLARATION = "<?xml version=\"1.0\" standalone='yes'?>\n"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_QUALITY = re.compile(r";\s*+q=([01](?:\.\d*+)?)")


def rendered(
    request: web.Request, root: str, document: Document, status: int = 200
) -> web.Response:
    if prefers(request, "application/json", over="application/xml"):
        return web.json_response(document, status=status)
    xml = etree.tostring(_element(root, document), encoding="unicode", pretty_print=True)
    return web.Response(text=_DECLARATION + xml, status=status, content_type="application/xml")


def prefers(request: web.Request, kind: str, *, over: str) -> bool:
    """Whether `Accept` names one media type, and ranks it above another."""
    qualities = {}
    for item in request.headers.get("Accept", "").lower().split(","):
        quality = _QUALITY.search(item)
        qualities[item.partition(";")[0].strip()] = float(quality[1]) if quality else 1
    return qualities.get(kind, 0) > qualities.get(over, 0)


def _element(tag: str, value: Any) -> Any:
    element = etree.Element(tag)
    if isinstance(value, Mapping):
        element.extend(_element(name, item) for name, item in value.items())
    elif isinstance(value, list):
        element.extend(_element("value", item) for item in value)
    elif isinstance(value, bool):
        element.text = str(value).lower()
    elif value is not None:
        element.text = _NOT_IN_XML.sub("\ufffd", str(value))
    return element
