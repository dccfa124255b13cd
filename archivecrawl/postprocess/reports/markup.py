"""HTML, built so that text can only ever be text.

A template engine takes longer to import than the whole of a small crawl's reports take to make.
"""

from collections.abc import Iterable
from html import escape

_VOID = frozenset({"meta", "br"})


class Html(str):
    """Markup that is ready to send. Jinja2 leaves it as it is."""

    def __html__(self) -> str:
        return self


def join(parts: Iterable[object]) -> Html:
    return Html("".join(part if type(part) is Html else escape(str(part)) for part in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """`class_` stands for `class`, and `aria_label` for `aria-label`."""
    start = name + "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value != ""
    )
    return Html(f"<{start}>" if name in _VOID else f"<{start}>{join(children)}</{name}>")
