"""The files whose URLs a bundler leaves for its script to work out. No script is run for them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from archivecrawl.common.urls import origin, target

_PUBLIC_PATH = re.compile(r'\.p ?= ?(?:"([^"\s\\]{0,200}/)"|\w+\+"((?:\.\./){1,20})")')
#: webpack joins a chunk's name from text, the chunk's number, and what tables have for that number.
_TERM = re.compile(
    r'"(?P<text>[^"\s\\]{0,200})"'
    r"|\(?(?:\{(?P<table>[^{}]*+)\}|\(\{(?P<names>[^{}]*+)\}\))\[\w+\](?:\|\|\w+\))?\)?"
    r"|[\w$]{1,20}+"
)
_UNNAMED_TERM = re.sub(r"\?P<\w+>", "?:", _TERM.pattern)
_SUM = re.compile(
    rf"(?:=>|return |\.p\+|[=:])((?:(?:{_UNNAMED_TERM})\+){{1,12}}+"
    r'"[^"\s\\]{0,100}\.(?:m?js|css)(?:\?[^"\s\\]{0,100})?")'
)
_ROW = re.compile(r'(?:^|,)(?:(\d{1,20}+(?:e\d)?)|"([^",]{1,200}+)"|(\w{1,200}+)):"([^"]{0,200}+)"')
#: The hash of nothing, which is listed for each chunk that has no stylesheet.
_NO_FILE = "31d6cfe0"
_NEXT = "/_next/"


class PublicPath(NamedTuple):
    """What webpack puts before the name of each file."""

    prefix: str
    #: A written prefix is relative to the page; a computed one, to the script.
    is_written: bool


def public_path(script: str) -> PublicPath:
    if found := _PUBLIC_PATH.search(script):
        return PublicPath(found[1] or found[2], is_written=bool(found[1]))
    return PublicPath("", is_written='.p=""' in script)


def chunk_names(script: str) -> Iterator[str]:
    """The scripts and stylesheets that webpack's runtime would load on demand."""
    if "Loading chunk " not in script:
        return
    for expression in _SUM.finditer(script):
        found = _TERM.finditer(expression[1])
        terms = [term["text"] or _table(term) for term in found if term["text"] != ""]
        tables = [term for term in terms if isinstance(term, dict)]
        for number in {number: None for table in tables for number in table}:
            name = "".join(t if isinstance(t, str) else t.get(number, number) for t in terms)
            if _NO_FILE not in name:
                yield name


def _table(term: re.Match[str]) -> dict[str, str]:
    """A term's table by chunk number. Empty for the bare number, which stands for itself."""
    rows = _ROW.findall(term["table"] or term["names"] or "")
    return {str(int(float(n))) if n else quoted or bare: value for n, quoted, bare, value in rows}


def build_root(reference: str, script: str) -> str:
    """A bundle in `/app/assets/` that names `assets/a.css` means its own folder, on any page."""
    folder, slash, _ = reference.partition("/")
    root, found, _ = target(script).partition("?")[0].rpartition(f"/{folder}/")
    return f"{origin(script)}{root}/" if folder and slash and found else ""


def next_root(source: str) -> str:
    """Where the `static/` is that a page's inline scripts mean, if this script is of Next.js."""
    root, found, _ = source.partition(f"{_NEXT}static/")
    return root + _NEXT if found else ""
