"""Links in CSS."""

from collections.abc import Iterator
from typing import Any

import tinycss2
from tinycss2.bytes import decode_stylesheet_bytes

from archivecrawl.extract.document import Document
from archivecrawl.items import Hop


class CssExtractor:
    def extract(self, document: Document) -> None:
        if document.mime == "text/css":
            text, _ = decode_stylesheet_bytes(document.content, document.declared_encoding)
            document.add(css_references(text), Hop.EMBED, "css")


def css_references(text: str) -> Iterator[str]:
    lowered = text.lower()
    if "url(" not in lowered and "@import" not in lowered:
        return
    pending: list[list[Any]] = [tinycss2.parse_component_value_list(text, skip_comments=True)]
    while pending:
        after_import = False
        for token in pending.pop():
            if token.type == "url" or (token.type == "string" and after_import):
                yield token.value
            elif token.type == "function" and token.lower_name == "url":
                yield from (part.value for part in token.arguments if part.type == "string")
            elif inner := getattr(token, "content", None) or getattr(token, "arguments", None):
                pending.append(inner)
            if token.type != "whitespace":
                after_import = token.type == "at-keyword" and token.lower_value == "import"
