"""Every built-in component, with its Scrapy setting and its order. Start reading here.

A URL passes through `ARCHIVE_SPIDER` from top to bottom. `crawl/install/` puts these tables into
Scrapy's settings, where a project can replace or reorder a component as it would a stock one.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Builtin(NamedTuple):
    """One entry in a Scrapy priority dictionary."""

    order: int
    #: What `[filters]` and the log call it.
    name: str
    #: Its class, within this package.
    location: str
    #: The stage whose filter can skip it. What keeps a crawl polite, safe and counted has none.
    stage: str = ""

    @property
    def path(self) -> str:
        return f"archivecrawl.{self.location}"


DOWNLOADER_MIDDLEWARES = (
    Builtin(100, "scope", "scope.requests.RequestScope"),
    Builtin(102, "languages", "scope.languages.LanguageMiddleware"),
    # Prefetch: what must hold before a URL is fetched.
    Builtin(110, "dead-host", "fetch.prefetch.host_checks.DeadHostMiddleware"),
    Builtin(115, "failing-guesses", "fetch.prefetch.host_checks.FailingGuessesMiddleware"),
    Builtin(120, "dns", "fetch.prefetch.dns.DnsMiddleware"),
    Builtin(130, "private-addresses", "fetch.prefetch.private_addresses.PrivateAddressMiddleware"),
    Builtin(140, "robots", "fetch.prefetch.robots.RobotsMiddleware"),
    # Fetch: what is added to the request.
    Builtin(510, "headers", "fetch.headers.HeadersMiddleware", "fetch"),
    Builtin(520, "login", "fetch.auth.login.LoginMiddleware", "fetch"),
    Builtin(530, "auth", "fetch.auth.http_auth.AuthMiddleware", "fetch"),
    Builtin(700, "cookies", "fetch.cookies.middleware.CookiesMiddleware", "fetch"),
    Builtin(800, "conditional", "write.dedup.conditional.ConditionalMiddleware", "fetch"),
    Builtin(950, "reconstruct", "fetch.reconstruct.ReconstructMiddleware", "fetch"),
    # These two judge the request as it will be sent, so they stand last.
    Builtin(990, "secrets", "fetch.secrets.SecretsMiddleware"),
    Builtin(995, "actions", "fetch.actions.ActionsMiddleware"),
    # The host's turn among jobs is taken once nothing else can hold the request up.
    Builtin(1_000_001, "other-jobs", "frontier.politeness.gate.OtherJobsMiddleware"),
)
DOWNLOAD_HANDLERS = dict.fromkeys(("data", "file", "s3")) | {
    "dns": "archivecrawl.fetch.prefetch.dns.DnsHandler",
    "http": "archivecrawl.fetch.http.handler.HttpHandler",
    "https": "archivecrawl.fetch.http.handler.HttpHandler",
    "ftp": "archivecrawl.fetch.ftp.handler.FtpHandler",
}
#: The callback `ArchiveSpider.fetched` runs these.
EXTRACTORS = (
    Builtin(100, "http", "extract.http.HttpExtractor", "extract"),
    Builtin(200, "sitemap-lines", "extract.xml.sitemap.SitemapLineExtractor", "extract"),
    Builtin(300, "html", "extract.html.extractor.HtmlExtractor", "extract"),
    Builtin(350, "favicon", "extract.html.extractor.FaviconExtractor", "extract"),
    Builtin(400, "css", "extract.css.CssExtractor", "extract"),
    Builtin(500, "js", "extract.script.js.JsExtractor", "extract"),
    Builtin(550, "json", "extract.script.json.JsonExtractor", "extract"),
    Builtin(600, "sitemap", "extract.xml.sitemap.SitemapExtractor", "extract"),
    Builtin(650, "xml", "extract.xml.extractor.XmlExtractor", "extract"),
    Builtin(700, "hls", "extract.media.hls.HlsExtractor", "extract"),
    Builtin(750, "dash", "extract.media.dash.DashExtractor", "extract"),
    Builtin(800, "pdf", "extract.pdf.PdfExtractor", "extract"),
    Builtin(850, "office", "extract.office.OfficeExtractor", "extract"),
    # This hands a page's import map to the scripts that the others found.
    Builtin(955, "import-map", "extract.script.modules.ImportMapExtractor", "extract"),
    # These two tell the frontier which URLs may be traps.
    Builtin(960, "text", "extract.text.TextExtractor"),
    Builtin(970, "hints", "extract.hints.HintExtractor"),
    # This tells the revisit order whether a page has changed.
    Builtin(975, "main-content", "extract.news.extractor.MainContentExtractor"),
    # These judge the links that the others found, so they stand last.
    Builtin(980, "stand-ins", "extract.stand_ins.StandInExtractor", "extract"),
    Builtin(985, "language", "extract.language.LanguageExtractor"),
    Builtin(990, "actions", "extract.actions.ActionExtractor"),
    Builtin(995, "private-links", "fetch.prefetch.private_addresses.PrivateLinkExtractor"),
)
#: Scrapy passes a callback's output through these from the highest order to the lowest.
SPIDER_MIDDLEWARES = (
    Builtin(11, "rescue", "spiders.archive.CaptureOnErrorMiddleware"),
    Builtin(10, "scope", "scope.links.LinkScopeMiddleware"),
)
#: The WARC writer follows a project's pipelines, because it finishes the URL that it writes.
WARC_WRITER = Builtin(1000, "warc", "write.pipeline.WarcPipeline", "write")
ITEM_PIPELINES = (
    WARC_WRITER,
    Builtin(1001, "handover", "postprocess.disposition.DispositionPipeline"),
    Builtin(1_000_000, "core-stats", "postprocess.stats.CoreStats"),
)
EXTENSIONS = (
    Builtin(10, "alerts", "postprocess.alerts.Alerts"),
    Builtin(20, "controller", "crawl.controller.Controller"),
    Builtin(21, "watchdog", "crawl.watchdog.Watchdog"),
    Builtin(900, "tallies", "postprocess.stats.TallyCounter"),
    Builtin(1000, "log", "postprocess.crawl_log.CrawlLog"),
    Builtin(1010, "reports", "postprocess.reports.extension.Reporter"),
    Builtin(1020, "notices", "postprocess.notices.extension.Notifier"),
)

ARCHIVE_SPIDER: dict[str, Any] = {
    "SCHEDULER": "archivecrawl.frontier.Scheduler",
    "DOWNLOADER": "archivecrawl.fetch.downloader.Downloader",
    "DOWNLOADER_MIDDLEWARES": DOWNLOADER_MIDDLEWARES,
    "DOWNLOAD_HANDLERS": DOWNLOAD_HANDLERS,
    "ARCHIVE_EXTRACTORS": EXTRACTORS,
    "SPIDER_MIDDLEWARES": SPIDER_MIDDLEWARES,
    "ITEM_PIPELINES": ITEM_PIPELINES,
    "EXTENSIONS": EXTENSIONS,
    "LOG_FORMATTER": "archivecrawl.postprocess.stats.LogFormatter",
}

_HOST_GATE = Builtin(1_000_000, "host-gate", "frontier.politeness.gate.HostGateMiddleware")

#: Added for a subclass of the spider, whose callbacks and item pipelines may download too.
SUBCLASS_DOWNLOADER = "archivecrawl.spiders.downloads.ArchivingDownloader"
SOURCE_PIPELINE = Builtin(-1_000_000, "source", "spiders.callbacks.SourcePipeline")
SUBCLASS = {"DOWNLOADER_MIDDLEWARES": (_HOST_GATE,)}

#: Added when pages are opened in a browser. The renderer is a pipeline, so that a page that waits
#: for the browser takes up none of the crawl's connections.
BROWSER = {
    "DOWNLOADER_MIDDLEWARES": (
        Builtin(2, "browser", "crawl.browser.renderer.SkipFetchMiddleware"),
        _HOST_GATE,
    ),
    "ITEM_PIPELINES": (Builtin(0, "browser", "crawl.browser.renderer.Renderer"),),
}

#: Added for `filters.fetch`: ahead of DNS and robots.txt, or after them if a rule needs an address.
FETCH_FILTER = Builtin(105, "fetch-filter", "crawl.processors.fetch_filter.FetchFilter")
FETCH_FILTER_BY_ADDRESS = FETCH_FILTER._replace(order=200)

#: Added for a run of `archivecrawl patch`.
PATCH = {"DOWNLOADER_MIDDLEWARES": (Builtin(1, "patch", "crawl.patch.patcher.Patcher"),)}

#: All that another project's spider gets, with `RECORDING_HANDLER`. The middleware is nearest to
#: the handler, since any other might retry or replace a response.
RECORD_ONLY = {
    "DOWNLOADER_MIDDLEWARES": (
        Builtin(1_000_000, "recorder", "crawl.record_only.recorder.RecordingMiddleware"),
    ),
    "ITEM_PIPELINES": (Builtin(0, "writers", "crawl.record_only.writers.WriterChain"),),
    "EXTENSIONS": EXTENSIONS,
}
RECORDING_HANDLER = "archivecrawl.crawl.record_only.handler.RecordingDownloadHandler"


def as_settings(table: Mapping[str, Any]) -> dict[str, Any]:
    """Turns one of these tables into values for Scrapy's settings."""
    return {
        name: {each.path: each.order for each in value} if isinstance(value, tuple) else value
        for name, value in table.items()
    }
