"""Finds the links to a logged-in site that their page presents as actions."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from msgspec.structs import replace
from scrapy.crawler import Crawler

from archivecrawl.common.urls import resolve, target
from archivecrawl.common.urls.actions import is_file, is_token_name
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.tokens import ATTRIBUTES, parse_tag
from archivecrawl.extract.sniff import Format
from archivecrawl.items import MARKED, WITH_TOKEN, Hop, Link
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.secrets.tracker import Secrets

_TAG = re.compile(rf"<((?:a|area|input|meta)(?=[\s/]){ATTRIBUTES})", re.IGNORECASE | re.ASCII)
_METHOD = re.compile(r"(?:data-(?:\w+-)?|form)?method")
_ACTING_ATTRIBUTE = re.compile(r".*confirm.*|(?:data-)?hx-(?:post|put|patch|delete)|data-remote")
_ACTING_CLASS = re.compile(
    r"(?:^|\s)(?:(?:btn|button|is|text|link|js|action|submit)[-_]{0,2})?"
    r"(?:danger|delete|remove|destroy|trash|confirm|use-ajax)(?:[-_](?:btn|button|link))?(?:\s|$)",
    re.IGNORECASE,
)
_ASKS_FIRST = re.compile(r"confirm\w*\s*\(|\.submit\s*\(", re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"[/?&;=]")
_FORM_TARGETS = ("/@action", "/@formaction")
#: A shorter value is no token, and may well be in a link by chance.
_SHORTEST_TOKEN = 8


class ActionExtractor(Component):
    """Marks the contexts of other extractors' links, for `ActionsMiddleware` to judge."""

    def __init__(self, crawler: Crawler) -> None:
        self._sites = Secrets.of(crawler).sites

    def extract(self, document: Document) -> None:
        links = document.capture.links
        if not self._sites or document.format is not Format.HTML:
            return
        own = [
            n for n, link in enumerate(links) if link.hop is Hop.LINK and link.url in self._sites
        ]
        if own:
            page = _Page(document)
            for number in own:
                links[number] = page.judge(links[number])


class _Page:
    def __init__(self, document: Document) -> None:
        #: By URL: whether every anchor that leads there is marked as an action.
        self._anchors: dict[str, bool] = {}
        self._tokens: set[str] = set()
        for found in _TAG.finditer(document.text):
            name, attributes = parse_tag(found[1])
            if name in ("a", "area"):
                url = resolve(attributes.get("href", ""), document.base) or ""
                is_marked = _is_marked(attributes, url)
                self._anchors[url] = self._anchors.get(url, True) and is_marked
            elif is_token_name(attributes.get("name", "")):
                value = attributes.get("value") or attributes.get("content", "")
                if len(value) >= _SHORTEST_TOKEN:
                    self._tokens.add(value)

    def judge(self, link: Link) -> Link:
        values = map(unquote, _BETWEEN_VALUES.split(target(link.url)))
        if not self._tokens.isdisjoint(values):
            return replace(link, context=link.context + WITH_TOKEN)
        if self._anchors.get(link.url):
            return replace(link, context=f"a/@href{MARKED}", is_provisional=True)
        if not link.context.endswith(_FORM_TARGETS):
            return link
        if link.url in self._anchors:
            return replace(link, context="a/@href")
        return replace(link, is_provisional=True)


def _is_marked(attributes: Mapping[str, str], url: str) -> bool:
    for name, value in attributes.items():
        if _METHOD.fullmatch(name) and value.strip().lower() not in ("", "get"):
            return True
        if _ACTING_ATTRIBUTE.fullmatch(name) or (name[:2] == "on" and _ASKS_FIRST.search(value)):
            return True
    if _ACTING_CLASS.search(attributes.get("class", "")):
        return True
    # Sites put these on their tools, to keep robots off them; but also on downloads.
    is_tool = "nofollow" in attributes.get("rel", "").lower() or attributes.get("role") == "button"
    return is_tool and not is_file(url)
