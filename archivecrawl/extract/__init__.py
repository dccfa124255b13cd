"""Finds links, and other facts, in a response: a module for each format."""

from archivecrawl.stages import Builtin

#: These judge the links that the others found, so they stand last. No filter passes them over.
SAFEGUARDS = (
    Builtin("actions", "archivecrawl.extract.actions.ActionExtractor", 990),
    Builtin("private-links", "archivecrawl.prefetch.private.PrivateLinkExtractor", 995),
)
EXTRACTORS = (
    Builtin("http", "archivecrawl.extract.http.HttpExtractor", 100),
    Builtin("sitemap-lines", "archivecrawl.extract.sitemap.SitemapLineExtractor", 200),
    Builtin("html", "archivecrawl.extract.html.HtmlExtractor", 300),
    Builtin("favicon", "archivecrawl.extract.favicon.FaviconExtractor", 350),
    Builtin("css", "archivecrawl.extract.css.CssExtractor", 400),
    Builtin("js", "archivecrawl.extract.js.JsExtractor", 500),
    Builtin("json", "archivecrawl.extract.json.JsonExtractor", 550),
    Builtin("sitemap", "archivecrawl.extract.sitemap.SitemapExtractor", 600),
    Builtin("xml", "archivecrawl.extract.xml.XmlExtractor", 650),
    Builtin("hls", "archivecrawl.extract.hls.HlsExtractor", 700),
    Builtin("dash", "archivecrawl.extract.dash.DashExtractor", 750),
    Builtin("pdf", "archivecrawl.extract.pdf.PdfExtractor", 800),
    *SAFEGUARDS,
)
