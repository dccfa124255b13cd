"""Heritrix's reports and its progress log, in its formats."""

from collections.abc import Iterable, Iterator

from archivecrawl.postprocess.reports.model import ProgressRow, Report

#: The file of each report, by the name of its class in Heritrix.
REPORT_FILES = {
    "CrawlSummaryReport": "crawl-report.txt",
    "SeedsReport": "seeds-report.txt",
    "HostsReport": "hosts-report.txt",
    "MimetypesReport": "mimetype-report.txt",
    "ResponseCodeReport": "responsecode-report.txt",
    "SourceTagsReport": "source-report.txt",
}

_HOSTS_HEADER = (
    "[#urls] [#bytes] [host] [#robots] [#remaining] [#novel-urls] [#novel-bytes] "
    "[#dup-by-hash-urls] [#dup-by-hash-bytes] [#not-modified-urls] [#not-modified-bytes]"
)
_PROGRESS_HEADER = (
    "           timestamp  discovered      queued   downloaded       doc/s(avg)  KB/s(avg)"
    "   dl-failures   busy-thread   mem-use-KB  heap-size-KB   congestion   max-depth   avg-depth"
)
_PROGRESS_COLUMNS = (32, 44, 57, 74, 85, 99, 113, 126, 140, 153, 165, 177)
_STATES = {"finished": "Finished", "stopped": "Finished - Ended by operator"}
_LIMITS = {
    "time_limit": "Timelimit hit",
    "url_limit": "Maximum number of documents limit hit",
    "byte_limit": "Maximum amount of data limit hit",
}


def text_reports(report: Report) -> dict[str, Iterable[str]]:
    """The lines of each file, by its name."""
    seeds = (
        (row.status, "CRAWLED" if row.status > 0 else "NOTCRAWLED", row.seed, row.redirect)
        for row in report.seeds
    )
    hosts = (
        (
            *(row.urls, row.bytes, row.host, row.robots, row.remaining),
            *(row.novel_urls, row.novel_bytes, row.duplicate_urls, row.duplicate_bytes),
            *(row.not_modified_urls, row.not_modified_bytes),
        )
        for row in report.hosts
    )
    types = ((row.urls, row.bytes, row.mime) for row in report.mimetypes)
    codes = ((row.urls, row.status) for row in report.statuses if row.status > 0)
    sources = ((row.seed, row.host, row.urls) for row in report.sources)
    return {
        REPORT_FILES["CrawlSummaryReport"]: _crawl(report),
        REPORT_FILES["SeedsReport"]: _table("[code] [status] [seed] [redirect]", seeds),
        REPORT_FILES["HostsReport"]: _table(_HOSTS_HEADER, hosts),
        REPORT_FILES["MimetypesReport"]: _table("[#urls] [#bytes] [mime-types]", types),
        REPORT_FILES["ResponseCodeReport"]: _table("[#urls] [rescode]", codes),
        REPORT_FILES["SourceTagsReport"]: _table("[source] [host] [#urls]", sources),
        "progress-statistics.log": [_PROGRESS_HEADER, *map(_progress, report.progress)],
    }


def _table(header: str, rows: Iterable[Iterable[object]]) -> Iterator[str]:
    yield header
    yield from (" ".join(map(str, row)).rstrip() for row in rows)


def _crawl(report: Report) -> Iterator[str]:
    totals, seconds = report.totals, report.seconds or 1
    crawled = sum(row.status > 0 for row in report.seeds)
    repeats = [
        ("duplicate-by-hash", totals.duplicate_urls, totals.duplicate_bytes),
        ("not-modified", totals.not_modified_urls, totals.not_modified_bytes),
    ]
    kinds = [("novel", totals.novel_urls, totals.novel_bytes), *(r for r in repeats if r[1])]
    yield f"crawl name: {' '.join(report.job.split())}"
    yield f"crawl status: {_status(report)}"
    yield f"duration: {conventional_duration(report.seconds)}\n"
    yield f"seeds crawled: {crawled}"
    yield f"seeds uncrawled: {len(report.seeds) - crawled}\n"
    yield f"hosts visited: {report.hosts_visited}\n"
    yield f"URIs processed: {totals.processed}"
    yield f"URI successes: {totals.urls}"
    yield f"URI failures: {totals.failed}"
    yield f"URI disregards: {totals.disregarded}\n"
    yield from (f"{kind} URIs: {urls}" for kind, urls, _ in kinds)
    yield f"\ntotal crawled bytes: {_bytes(totals.bytes)}"
    yield from (f"{kind} crawled bytes: {_bytes(size)}" for kind, _, size in kinds)
    yield f"\nURIs/sec: {_decimal(totals.urls / seconds)}"
    yield f"KB/sec: {int(totals.bytes / 1024 / seconds)}"


def _status(report: Report) -> str:
    if report.state == "failed":
        return "Finished - Abnormal exit from crawling"
    if limit := _LIMITS.get(report.reason_code):
        return f"Finished - {limit}"
    if report.state == "finished" and report.reason:
        return f"Finished - {report.reason.rstrip('.')}"
    return _STATES.get(report.state, report.state.capitalize())


def _progress(row: ProgressRow) -> str:
    values = (
        *(row.discovered, row.queued, row.downloaded),
        f"{_decimal(row.urls_per_second)}({_decimal(row.average_urls_per_second)})",
        f"{int(row.bytes_per_second / 1024)}({int(row.average_bytes_per_second / 1024)})",
        *(row.failures, row.connections, row.memory // 1024, row.peak_memory // 1024),
        *(_decimal(row.congestion), row.max_depth, row.average_depth),
    )
    line = row.time
    for value, end in zip(values, _PROGRESS_COLUMNS, strict=True):
        line += f" {value}".rjust(end - len(line))
    return line


def _decimal(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def conventional_duration(seconds: float) -> str:
    """As in `1m41s968ms`."""
    rest, parts = round(seconds * 1000), []
    for unit, length in (("d", 86400_000), ("h", 3600_000), ("m", 60_000), ("s", 1000), ("ms", 1)):
        count, rest = divmod(rest, length)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0ms"


def _bytes(count: int) -> str:
    """As in `7405 (7.2 KiB)`."""
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    value, unit = count / 1024**power, ("B", "KiB", "MiB", "GiB", "TiB")[power]
    return f"{count} ({value:.{int(power > 0 and value < 10)}f} {unit})"
