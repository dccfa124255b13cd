"""Finds links, and other facts, in a response: a module for each format."""

from archivecrawl.stages import Builtin

#: These judge the links that the others found, so they stand last. No filter passes them over.
SAFEGUARDS = (
    Builtin("actions", "archivecrawl.extract.actions.ActionExtractor", 990),
    Builtin(
        "private-links", "archivecrawl.fetch.prefetch.private_addresses.PrivateLinkExtractor", 995
    ),
)
EXTRACTORS = (
    Builtin("http", "archivecrawl.extract.http.HttpExtractor", 100),
    Builtin("sitemap-lines", "archivecrawl.extract.xml.sitemap.SitemapLineExtractor", 200),
    Builtin("html", "archivecrawl.extract.html.extractor.HtmlExtractor", 300),
    Builtin("favicon", "archivecrawl.extract.html.extractor.FaviconExtractor", 350),
    Builtin("css", "archivecrawl.extract.css.CssExtractor", 400),
    Builtin("js", "archivecrawl.extract.script.js.JsExtractor", 500),
    Builtin("json", "archivecrawl.extract.script.json.JsonExtractor", 550),
    Builtin("sitemap", "archivecrawl.extract.xml.sitemap.SitemapExtractor", 600),
    Builtin("xml", "archivecrawl.extract.xml.extractor.XmlExtractor", 650),
    Builtin("hls", "archivecrawl.extract.media.hls.HlsExtractor", 700),
    Builtin("dash", "archivecrawl.extract.media.dash.DashExtractor", 750),
    Builtin("pdf", "archivecrawl.extract.pdf.PdfExtractor", 800),
    *SAFEGUARDS,
)
