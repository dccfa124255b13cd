"""What follows a capture: its outcome to the frontier, the log, tallies, alerts and reports."""

from archivecrawl.stages import Builtin

ITEM_PIPELINES = (
    Builtin("handover", "archivecrawl.postprocess.disposition.DispositionPipeline", 1001),
    Builtin("core-stats", "archivecrawl.postprocess.stats.CoreStats", 1_000_000),
)
EXTENSIONS = (
    Builtin("alerts", "archivecrawl.postprocess.alerts.Alerts", 10),
    Builtin("tallies", "archivecrawl.postprocess.stats.TallyCounter", 900),
    Builtin("log", "archivecrawl.postprocess.crawl_log.CrawlLog", 1000),
    Builtin("reports", "archivecrawl.postprocess.reports.extension.Reporter", 1010),
)
