"""Finds links, and other facts, in a response: a module for each format."""

from archivecrawl.stages import Builtin

EXTRACTORS = (
    Builtin("http", "archivecrawl.extract.http.HttpExtractor", 100),
    Builtin("html", "archivecrawl.extract.html.HtmlExtractor", 300),
    Builtin("css", "archivecrawl.extract.css.CssExtractor", 400),
)
