"""`archivecrawl why`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from archivecrawl.job.folder import JobFolder
    from archivecrawl.tools.why import Explanation, Verdict

_RECORDS_SHOWN = 5


@click.command("why")
@click.argument("job")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def command(job: str, url: str, as_json: bool) -> None:
    """Say why a URL is crawled, or why not.

    Names the deciding rule. After a crawl it adds the pages that led there from the seed, the
    outcome and the WARC record.
    """
    import msgspec

    from archivecrawl.job.job import load_job
    from archivecrawl.tools.why import explain

    loaded = load_job(job)
    explanation = explain(loaded, url)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(explanation)))
        return
    click.echo(explanation.url)
    for title, lines in _parts(explanation, loaded.folder):
        for number, line in enumerate(lines):
            click.echo(f"  {'' if number else title:<10}{line}")


def _parts(why: "Explanation", folder: "JobFolder") -> Iterator[tuple[str, list[str]]]:
    yield "Decision", _words(why.verdict)
    if why.verdict_now:
        yield "Now", [*_words(why.verdict_now), "The job or its scope has changed since."]
    if why.chain:
        steps = [(line.hops, line.url) for line in why.chain] + [(why.hops or "", why.url)]
        yield "Path", [f"{hops[-1:] or 'seed':<5}{url}" for hops, url in steps]
    if why.run:
        yield "Outcome", [why.outcome]
    for record in why.records[-_RECORDS_SHOWN:]:
        warc = folder.warcs / record.filename
        yield "Record", [f"{warc}, offset {record.offset} ({record.timestamp}, {record.mime})"]


def _words(verdict: "Verdict") -> list[str]:
    decision = f"{'accepted' if verdict.accepted else 'rejected'}: {verdict.rule}"
    return [decision, verdict.meaning] if verdict.meaning else [decision]
