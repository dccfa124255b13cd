"""Our HTML tokenizer beside native ones: `python -m benchmarks.tokenizers`.

It needs `pip install turbohtml`. Ours does all of its work: it finds the references in every
attribute, script and style. Each of the others does only the least that it would have to, which is
to hand over the attributes and those elements' text. The figures are processor time.
"""

import time
from pathlib import Path

import frostwork
import turbohtml
from selectolax.lexbor import LexborHTMLParser

from archivecrawl.extract.html.extractor import Page

SITES = {
    "Python docs": Path("/usr/share/doc/python3.11/html"),
    "PostgreSQL docs": Path("/usr/share/doc/postgresql-doc-15/html"),
}
_KNOWN = ("href", "src", "srcset", "style", "action", "content", "data", "poster")
_QUERIES = [f"[{name}]::attr({name})" for name in _KNOWN] + ["script::text", "style::text"]


def ours(text):
    Page("http://site.test/", 100_000).read(text)


def by_turbohtml(text):
    return [token.attrs or token.data for token in turbohtml.tokenize(text)]


def by_lexbor(text):
    tree = LexborHTMLParser(text)
    return [node.attributes for node in tree.css("*")], [n.text() for n in tree.css("script,style")]


def by_frostwork(text):
    """A selector must name its attribute, so this misses `data-*`, handlers and comments."""
    return frostwork.extract(text, _QUERIES)


def seconds(read, pages):
    started = time.process_time()
    for page in pages:
        read(page)
    return time.process_time() - started


if __name__ == "__main__":
    readers = (ours, by_turbohtml, by_lexbor, by_frostwork)
    for name, folder in SITES.items():
        pages = [path.read_text() for path in folder.rglob("*.html")]
        rounds = [[seconds(read, pages) for read in readers] for _ in range(3)]
        best = dict(zip(readers, map(min, zip(*rounds, strict=True)), strict=True))
        ratios = (f"{read.__name__} {best[read] / best[ours]:.2f}" for read in readers[1:])
        print(f"{name}: ours {best[ours]:.2f} s; times as long:", ", ".join(ratios))
