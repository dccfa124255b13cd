"""report.html: one page that needs nothing else, and answers "is this crawl good?"."""

from archivecrawl.common.units import duration, size
from archivecrawl.postprocess.reports import charts, sections
from archivecrawl.postprocess.reports.charts import Part, number
from archivecrawl.postprocess.reports.findings import headline
from archivecrawl.postprocess.reports.markup import Html, join, tag
from archivecrawl.postprocess.reports.model import Report
from archivecrawl.postprocess.reports.text import began

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_BARS = 8


def page(report: Report) -> Html:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", name="referrer", content="no-referrer"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", f"{report.job}: report of {began(report.run)}"),
        tag("style", Html(charts.stylesheet("page.css") + charts.stylesheet())),
    )
    main = tag(
        "main",
        _verdict(report),
        _figures(report),
        sections.replay(report),
        _charts(report),
        sections.seeds(report),
        sections.embeds(report),
        sections.problems(report),
        sections.kept_out(report),
        sections.left_alone(report),
        sections.shrunk(report),
        sections.lost(report),
        sections.hosts(report),
    )
    when = f"Run of {began(report.run)} · {report.state}"
    header = tag("header", tag("p", "Crawl report"), tag("h1", report.job), tag("p", when))
    footer = tag("footer", f"Made by archivecrawl, {report.made[:19].replace('T', ' ')} UTC.")
    body = tag("body", header, main, footer)
    return Html(f"<!doctype html>\n{tag('html', head, body, lang='en')}\n")


def _verdict(report: Report) -> Html:
    findings = (
        tag("li", tag("a", finding.text, href=f"#{finding.topic}"), class_=finding.level)
        for finding in report.findings
    )
    return tag(
        "section",
        tag("h2", headline(report)),
        tag("ul", *findings),
        class_=f"verdict {report.verdict}",
    )


def _figures(report: Report) -> Html:
    totals = report.totals
    reached = sum(row.outcome in ("captured", "redirected") for row in report.seeds)
    whole = {"Replay whole": after.share} if report.patch and (after := report.patch.after) else {}
    figures = {
        "URLs answered": number(totals.urls),
        "Received": size(totals.bytes),
        "Already archived": number(totals.urls - totals.novel_urls),
        "Hosts": number(report.hosts_visited),
        "Seeds captured": f"{reached:,} / {len(report.seeds):,}",
        **whole,
        "Crawling time": duration(report.seconds),
    }
    tiles = (tag("div", tag("dt", name), tag("dd", value)) for name, value in figures.items())
    return tag("dl", *tiles, class_="figures")


def _charts(report: Report) -> Html:
    if not report.statuses:
        return Html()
    types = sorted(report.mimetypes, key=lambda row: -row.bytes)[:_BARS]
    by_type = [Part(row.mime, row.bytes, "calm") for row in types]
    by_status = [
        Part(f"{row.status} {row.meaning}", row.urls, _tone(row.status))
        for row in report.statuses[:_BARS]
    ]
    cards = [
        _card("URLs over time, with errors in red", charts.timeline(report)),
        _card("Bytes over time", charts.timeline(report, in_bytes=True)),
        _card("Commonest statuses", charts.bars(by_status)),
        _card("Largest types", charts.bars(by_type, size)),
    ]
    outcomes = _card("What became of each URL", charts.outcomes(report))
    return join([outcomes, tag("div", *cards, class_="pair")])


def _card(title: str, chart: Html) -> Html:
    return tag("figure", tag("figcaption", title), chart)


def _tone(status: int) -> str:
    limits = ((-4999, "muted"), (1, "worst"), (300, "good"), (400, "calm"), (500, "doubtful"))
    return next((tone for limit, tone in limits if status < limit), "bad")
