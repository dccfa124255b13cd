"""The references in the attributes of one HTML or SVG element."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, unquote

from archivecrawl.common.urls import MAX_URL_LENGTH
from archivecrawl.extract.css import css_references
from archivecrawl.extract.document import Reference
from archivecrawl.extract.guess import MAX_GUESS_LENGTH, is_likely_url, names_a_file, names_a_url
from archivecrawl.extract.script.js import js_references
from archivecrawl.extract.script.json import json_references
from archivecrawl.extract.values import refresh_target, relation, srcset_urls
from archivecrawl.items import Hop

_Attributes = Mapping[str, str]

#: The elements that a context may name. Any other name would be text from the page.
_ELEMENTS = re.compile(
    "a|amp-img|applet|area|audio|bgsound|blockquote|body|button|del|div|embed|feimage|form|frame"
    "|head|html|i?layer|iframe|image|img|input|ins|link|meta|object|option|param|q|script|source"
    "|span|table|td|th|tr|track|use|video"
)
_PLAIN = {
    **dict.fromkeys(("src", "lowsrc", "dynsrc", "datasrc", "background", "poster"), Hop.EMBED),
    **dict.fromkeys(("longdesc", "usemap", "manifest"), Hop.EMBED),
    **dict.fromkeys(("cite", "profile"), Hop.LINK),
}
#: The commonest of the attributes that need not be looked at.
_WITHOUT_URL = frozenset({"alt", "class", "id", "name", "property", "rel", "title", "type"})
_LAZY = re.compile(
    r"data-(?:(?:lazy|full|hi-?res|original|orig|large|medium|small|thumb|cf|flickity)[-_]?)?"
    r"(?:src(?:-small|-medium|-large|-retina)?|original|lazy|lazyload|echo|poster|bg|background"
    r"(?:-image)?|image|file)|(?:ng|amp|(?:[\w-]+-)?lazy)-src"
    r"|([\w-]+-srcset(?:-\w+)?|data-original-set|data-bg-?set)"
)
#: The endings of URL attributes that frameworks make up.
_INVENTED = ("-src", "-srcset", "-url")
_SVG_EMBEDS = re.compile(
    "image|use|feimage|script|pattern|filter|textpath|mpath|tref|cursor|font-face-uri|.*gradient"
)
_SVG_PAINTS = re.compile("fill|stroke|filter|mask|clip-path|cursor|marker(?:-.*)?")
_META_EMBEDS = re.compile(
    r"(?:og|twitter):(?:image|video|audio|player:stream)\d?(?::(?:url|secure_url|src))?"
    r"|msapplication-(?:tileimage|config|\w+logo)|thumbnail(?:url)?|image|logo|contenturl"
)
_META_LINKS = re.compile(r"og:url|twitter:(?:url|player)|citation_\w+_url|embedurl")
_PARAMETER_EMBEDS = ("movie", "src", "url", "filename", "source")
#: What a script was meant to fill in.
_PLACEHOLDER = re.compile(r"\{\{|\$\{|<%|<\?(?:php|=)|\{%|\{[a-zA-Z_]+\}|^\[\[")
#: Foundation lists images as `[a.jpg, small], [b.jpg, large]`.
_INTERCHANGE = re.compile(r"\[\s*+([^\[\],]++),")
_BARE_PATH = re.compile(r"(?!(?:application|image|text|video)/[a-z+-]+$)[\w.%-]++/[^\s(]*+")
#: lazysizes separates the sets for each screen size with these.
_BETWEEN_SETS = re.compile(r"\s(?:\[[^\[\]]*+\]|\|)")


def element_references(name: str, attributes: _Attributes) -> Iterator[Reference]:
    element = name if _ELEMENTS.fullmatch(name) else "*"
    for attribute, value in attributes.items():
        if attribute in _WITHOUT_URL or not (value := value.strip("\t\n\f\r ")):
            continue
        for found in _attribute_references(name, attribute, value, attributes):
            reference, hop, context = found
            if reference[:11].lower() == "javascript:":
                yield from js_references(unquote(reference[11:MAX_URL_LENGTH]))
            elif not _PLACEHOLDER.search(reference):
                yield (reference, hop, f"{element}/{context}") if context[0] == "@" else found


def _attribute_references(
    name: str, attribute: str, value: str, attributes: _Attributes
) -> Iterator[Reference]:
    context = f"@{attribute}"
    if attribute in ("href", "xlink:href"):
        if name == "link" and "modulepreload" in attributes.get("rel", "").lower():
            yield value, Hop.EMBED, "js/import"
        elif hop := _href_hop(name, attributes):
            yield value, hop, context
    elif attribute in _PLAIN:
        yield value, _PLAIN[attribute], context
    elif attribute in ("srcset", "imagesrcset"):
        yield from ((url, Hop.EMBED, context) for url in srcset_urls(value))
    elif attribute == "style" or _SVG_PAINTS.fullmatch(attribute):
        yield from css_references(value)
    elif attribute.startswith("on"):
        yield from js_references(value)
    elif attribute == "data-main" and name == "script":  # RequireJS
        yield value.removesuffix(".js") + ".js", Hop.EMBED, context
    elif attribute.startswith(("data-", "ng-", "amp-")) or attribute.endswith(_INVENTED):
        yield from _data_references(attribute, value)
    elif attribute == "action" and name == "form":
        if is_get(attributes.get("method", "")):
            yield value, Hop.LINK, context
    elif attribute == "content" and name == "meta":
        yield from _meta_references(value, attributes)
    elif attribute == "flashvars" or (attribute == "value" and name in ("param", "option")):
        yield from _value_references(name, attribute, value, attributes)
    elif name in ("object", "applet", "embed") and len(value) <= MAX_URL_LENGTH:
        yield from _plugin_references(attribute, value, attributes.get("codebase", ""))


def is_get(method: str) -> bool:
    return method.lower() not in ("post", "dialog")


def _href_hop(name: str, attributes: _Attributes) -> Hop | None:
    if name == "link":
        return relation(attributes.get("rel", ""))
    if name == "base":
        return None
    return Hop.EMBED if _SVG_EMBEDS.fullmatch(name) else Hop.LINK


def _data_references(attribute: str, value: str) -> Iterator[Reference]:
    if attribute == "data-interchange":
        yield from ((url, Hop.EMBED, "@data-srcset") for url in _INTERCHANGE.findall(value))
    elif value.startswith(("{", "[")):
        yield from json_references(value)
    elif "url(" in value:
        yield from css_references(value)
    elif lazy := _LAZY.fullmatch(attribute):
        # The context may hold no text from the page, as a made-up name would be.
        context = "@data-srcset" if lazy[1] else "@data-src"
        for url in srcset_urls(_BETWEEN_SETS.sub(" ,", value)) if lazy[1] else [value]:
            if hop := _lazy_hop(url):
                yield url, hop, context
    elif is_likely_url(value, expected=names_a_url(attribute)):
        yield value, Hop.SPECULATIVE, "@data-*"


def _lazy_hop(value: str) -> Hop | None:
    """Pages keep sizes, colours and flags under the same names."""
    is_rooted = value.startswith(("/", "./", "../", "http:", "https:")) and len(value) > 1
    if is_rooted or names_a_file(value) or is_likely_url(value.replace(" ", "%20"), expected=True):
        return Hop.EMBED
    may_be_a_path = "/" in value.strip("0123456789/") and _BARE_PATH.fullmatch(value)
    return Hop.SPECULATIVE if may_be_a_path else None


def _meta_references(value: str, attributes: _Attributes) -> Iterator[Reference]:
    names = [attributes.get(key, "").strip().lower() for key in ("name", "property", "itemprop")]
    if attributes.get("http-equiv", "").strip().lower() == "refresh":
        yield refresh_target(value), Hop.REDIRECT, "@content"
    elif "/" not in value and not is_likely_url(value):
        return
    elif any(map(_META_EMBEDS.fullmatch, names)):
        yield value, Hop.EMBED, "@content"
    elif any(map(_META_LINKS.fullmatch, names)):
        yield value, Hop.LINK, "@content"
    elif value.startswith(("http", "/")) and is_likely_url(value):
        yield value, Hop.SPECULATIVE, "@content"


def _value_references(
    name: str, attribute: str, value: str, attributes: _Attributes
) -> Iterator[Reference]:
    parameter = attributes.get("name", "").lower() if name == "param" else ""
    if parameter in _PARAMETER_EMBEDS:
        yield value, Hop.EMBED, "@value"
        return
    is_query = "flashvars" in (attribute, parameter)
    for each in [v for _, v in parse_qsl(value[:MAX_URL_LENGTH])] if is_query else [value]:
        if is_likely_url(each, expected=name == "option"):
            yield each, Hop.SPECULATIVE, f"@{attribute}"


def _plugin_references(attribute: str, value: str, codebase: str) -> Iterator[Reference]:
    """The files of `object`, `applet` and `embed`, which lie under their `codebase`."""
    if attribute == "archive":
        files = value.replace(",", " ").split()
    elif attribute == "code":
        files = [value.removesuffix(".class").replace(".", "/") + ".class"]
    else:
        files = [value] if attribute in ("data", "classid") else []
    # Flash's `codebase` is the plug-in's installer, and no directory.
    is_directory = 0 < len(codebase) <= MAX_GUESS_LENGTH and ".cab" not in codebase
    for file in files:
        is_relative = ":" not in file and not file.startswith("/")
        directory = codebase.rstrip("/") + "/" if is_directory and is_relative else ""
        # Old browsers looked for `data` there too, and today's do not.
        if directory and attribute == "data":
            yield file, Hop.EMBED, "@data"
            yield directory + file, Hop.SPECULATIVE, "@data"
        else:
            yield directory + file, Hop.EMBED, f"@{attribute}"
