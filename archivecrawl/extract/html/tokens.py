"""Splits HTML into tags as the standard's tokenizer does, but passes over those that hold no URL.

No tree is needed, and a selector engine can neither list attributes nor look into comments.
No pattern can fail after a long search: what is left open runs to the end, as in a browser. That
keeps the time linear.
"""

import re
from html import unescape
from html.entities import html5
from itertools import islice

_MAX_ATTRIBUTES = 1000
#: A repeat for the pieces of one token. Other threads wait while a match is made, so a token of
#: more pieces than any real one ends there, and the rest is read as markup.
PIECES = "{0,1000000}+"

_NAME = r"[^\s/>][^\s/>=]*+"
#: The rest of a tag, up to its `>`.
ATTRIBUTES = rf"""(?:[\s/]++|{_NAME}(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+){PIECES}"""
_ATTRIBUTE = re.compile(rf"""({_NAME})(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""", re.ASCII)

#: Elements whose content is not markup. `noscript` and `iframe` are read as markup.
_RAW = "script|style|title|textarea|xmp"
_INERT_NAMES = (
    "class|id|title|role|rel|target|name|accesskey|aria-[a-z]++"
    "|width|v?align|colspan|rowspan|summary"
)
_INERT = rf'(?:\s++(?:{_INERT_NAMES})="[^"]*+"){{0,100}}+'
# After a `<`: most of a page's tags, with the commonest first. Here and for anchors, a form that is
# spelled out before a general one, or a look ahead that gives up early, is there only for speed.
_WITHOUT_URL = rf"""
      /
    | span[ ]class="[^"]*+">
    | (?!a\s|{_RAW})[a-z][a-z0-9]*+(?:>|[ ]class="[^"]*+">|{_INERT}\s*+/?>)
    | a(?![ ]href="[^\#])(?:[ ]class="[^"]*+"|)(?:[ ]href="\#[^"]*+"|(?![ ]h))(?:>|{_INERT}>)
"""

#: `lastgroup` names the token, if any: a `raw` element, a `tag`, a `comment`, or the `href` of a
#: plain anchor, whose only character references are `&amp;` and decimal ones, in its query.
#: Other threads wait while a match is made, so it passes over only so many tags.
TOKEN = re.compile(
    rf"""
    [^<]*+ (?:<(?:{_WITHOUT_URL})[^<]*+){{0,1000}}+ <?
    (?:
        a(?:[ ]|[ ]class="[^"]*+"[ ]|{_INERT}\s++)href="(?![\0- ]|(?i:javascript))
            (?P<href>[^"\#&{{<?]*+(?:\?[^"\#&{{<]*+(?:&(?:amp|\#\d++);[^"\#&{{<]*+)*+|))
            (?:"|\#[^"]*+")(?:>|{_INERT}\s*+>)
      | (?P<start>(?P<name>(?i:{_RAW}))(?=[\s/>]){ATTRIBUTES})>
            (?P<raw>(?<=/>)|(?:[^<]++|<(?!/(?i:(?P=name))[\s/>])){PIECES})
      | (?P<tag>[a-zA-Z][^\s/>]*+{ATTRIBUTES})(?:>|(?P<unfinished>))
      | !--(?:-?>|(?P<comment>(?:[^-]++|-(?!-!?>)){PIECES})(?:--!?>)?)
      | [!?][^>]*+
    )?
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_TAG_NAME = re.compile(r"[^\s/]*", re.ASCII)
_REFERENCE = re.compile(
    r"&(?:#0*+(\d{1,8}+);?|#[xX]0*+([0-9a-fA-F]{1,8}+);?|([a-zA-Z0-9]{1,32}+(?:;|(?![=a-zA-Z0-9]))))",
    re.ASCII,
)


def parse_tag(tag: str) -> tuple[str, dict[str, str]]:
    """The name and attributes of what stands between `<` and `>`. Of repeats, the first counts."""
    name = match[0] if (match := _TAG_NAME.match(tag)) else ""
    attributes: dict[str, str] = {}
    for found in islice(_ATTRIBUTE.finditer(tag, len(name)), _MAX_ATTRIBUTES):
        value = found[2] or found[3] or found[4] or ""
        attributes.setdefault(found[1].lower(), unescape_value(value))
    return name.lower(), attributes


def unescape_value(value: str) -> str:
    """Unlike in text, `&copy=1` stays as it is in an attribute."""
    return _REFERENCE.sub(_character, value) if "&" in value else value


def _character(reference: re.Match[str]) -> str:
    decimal, hexadecimal, name = reference.groups()
    if name:
        return html5.get(name, reference[0])
    return unescape(f"&#{decimal};" if decimal else f"&#x{hexadecimal};")
