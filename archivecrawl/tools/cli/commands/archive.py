"""The commands that work on a job's archive, such as `report`, `verify` and `package`."""

import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import size
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.cli.commands.takedown import print_outcome

if TYPE_CHECKING:
    from archivecrawl.job.state.runs import Run
    from archivecrawl.tools.why import Explanation, Verdict

_LATEST = "latest"
_RECORDS_SHOWN = 5
_PROBLEMS_SHOWN = 200


@click.command("report")
@click.argument("job")
@click.option("--run", "name", metavar="RUN", help="A folder of runs/. Left out, the latest.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON; write no file.")
def report_command(job: str, name: str | None, as_json: bool) -> None:
    """Write a run's reports, and say if the crawl is good.

    It works while the job runs, too.
    """
    from archivecrawl.postprocess.reports.build import build_report
    from archivecrawl.postprocess.reports.files import write_reports
    from archivecrawl.postprocess.reports.saved import json_pieces, reports_folder
    from archivecrawl.postprocess.reports.text import finding_lines

    try:
        run = _find_run(job, name)
        report = build_report(run) if as_json else write_reports(run)
    except (OSError, sqlite3.Error) as error:
        raise JobError(f"Cannot report on {job}: {error}") from None
    if as_json:
        sys.stdout.buffer.writelines(json_pieces(report))
        return
    click.echo(f"Run {report.run} of {report.job}: {report.state}")
    click.echo("\n".join(finding_lines(report, report.findings)))
    click.echo(f"Report: {reports_folder(run) / 'report.html'}")


def _find_run(job: str, name: str | None) -> "Run":
    from archivecrawl.job.state.runs import all_runs

    folder = JobFolder.with_output(job)
    runs = {run.id: run for run in all_runs(folder)}
    if not runs:
        raise JobError(f"{folder.path} has not been crawled yet.")
    wanted = Path(name).name if name and name != _LATEST else max(runs)
    if wanted not in runs:
        latest = ", ".join(list(runs)[-5:])
        raise JobError(f"{folder.path} has no run {name!r}. Its latest are {latest}.")
    return runs[wanted]


@click.command("why")
@click.argument("job")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def why_command(job: str, url: str, as_json: bool) -> None:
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


def _parts(why: "Explanation", folder: JobFolder) -> Iterator[tuple[str, list[str]]]:
    from archivecrawl.job.archive.uploads import stored_copy

    yield "Decision", _words(why.verdict)
    if why.disallow:
        yield "Robots", [f"robots.txt forbids it, by Disallow: {why.disallow}"]
    if why.verdict_now:
        yield "Now", [*_words(why.verdict_now), "The job or its scope has changed since."]
    if why.chain:
        steps = [(line.hops, line.url) for line in why.chain] + [(why.hops or "", why.url)]
        yield "Path", [f"{hops[-1:] or 'seed':<5}{url}" for hops, url in steps]
    if why.run:
        yield "Outcome", [why.outcome]
    for record in why.records[-_RECORDS_SHOWN:]:
        path = folder.warcs / record.filename
        warc = copy.url if (copy := stored_copy(path)) else path
        yield "Record", [f"{warc}, offset {record.offset} ({record.timestamp}, {record.mime})"]


def _words(verdict: "Verdict") -> list[str]:
    decision = f"{'accepted' if verdict.accepted else 'rejected'}: {verdict.rule}"
    return [decision, verdict.meaning] if verdict.meaning else [decision]


@click.command("verify")
@click.argument("targets", nargs=-1, required=True, metavar="JOB_OR_WARC...")
def verify_command(targets: tuple[str, ...]) -> None:
    """Check jobs, WARC or ARC files, or folders of them for damage.

    The files may be any tool's. The exit code is 1 if anything is wrong.
    """
    from archivecrawl.common.warc.records import ARCHIVE_SUFFIXES, INDEX_SUFFIXES
    from archivecrawl.postprocess.alerts import printable
    from archivecrawl.tools.verify.job import check_job
    from archivecrawl.tools.verify.warcs import Verification

    def report(problem: str) -> None:
        if verification.problems <= _PROBLEMS_SHOWN:
            click.echo(printable(problem))

    jobs, warcs = [], []
    for target in dict.fromkeys(targets):
        path, folder = Path(target), JobFolder.named(target)
        if path.is_file() and path.suffix.lower() == ".wacz":
            raise JobError(f"{target} is a ZIP file. Unzip it, and verify its archive folder.")
        if path.is_file() and path.name.lower().endswith(INDEX_SUFFIXES):
            raise JobError(f"{target} is an index. Verify the WARC or ARC files that it lists.")
        if path.is_file():
            warcs.append(path)
        elif folder.exists():
            jobs.append(folder)
        elif found := [p for p in path.rglob("*") if p.name.lower().endswith(ARCHIVE_SUFFIXES)]:
            warcs += sorted(found)
        else:
            raise JobError(f"{target} is not a job, a WARC or ARC file, or a folder that has any.")
    verification = Verification(report)
    try:
        for folder in jobs:
            moved = set(check_job(folder, warcs, verification))
            warcs = [path for path in warcs if path not in moved]
        for path in warcs:
            verification.check_warc(path)
    except OSError as error:
        raise JobError(f"Cannot read {error.filename}: {error.strerror}") from None
    verification.check_revisits()
    for note, count in verification.notes.items():
        click.echo(f"{note}: {count:,}")
    problems = verification.problems
    verdict = f"Problems: {problems:,}" if problems else "All is well"
    if problems > _PROBLEMS_SHOWN:
        verdict += f", of which the first {_PROBLEMS_SHOWN} are shown"
    click.echo(
        f"Checked {verification.records:,} records in {len(verification.names):,} WARC file(s). "
        f"{verdict}."
    )
    sys.exit(bool(problems))


@click.command("package")
@click.argument("job")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE.wacz|DIR",
    help="Left out, it is named after the job.",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["wacz", "bagit"], case_sensitive=False),
    default="wacz",
    help="One file for replay, which is the default, or a folder for deposit.",
)
@click.option(
    "--run",
    "name",
    is_flag=False,
    flag_value=_LATEST,
    metavar="[RUN]",
    help="Only this folder of runs/, or the latest, and the originals that its revisits need.",
)
@click.option(
    "--include-secrets", is_flag=True, help="Pack WARCs that hold passwords, keys or sessions too."
)
def package_command(
    job: str, output: Path | None, format_name: str, name: str | None, include_secrets: bool
) -> None:
    """Pack a job's archive into a WACZ file or a BagIt bag."""
    from archivecrawl.tools.package.make import default_name, make_package

    folder, as_bag = JobFolder.with_output(job), format_name == "bagit"
    run = None if name is None else _find_run(job, name)
    output = output or Path(default_name(folder, run, as_bag=as_bag))
    package = make_package(folder, output, as_bag=as_bag, run=run, include_secrets=include_secrets)
    for warning in package.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"Wrote {output} ({size(package.size)})")
    pages = "" if package.pages is None else f", {package.pages:,} page(s)"
    click.echo(f"  {package.warcs:,} WARC file(s){pages}")


@click.command("recover")
@click.argument("job")
def recover_command(job: str) -> None:
    """Close the files that a crash left open, without crawling.

    A crawl does the same when it resumes. This also writes any missing index again, and
    completes an interrupted erase.
    """
    import asyncio

    from archivecrawl.tools.takedown.erase import finish_erase
    from archivecrawl.write.recovery import recover

    folder = JobFolder.with_output(job)
    if erased := finish_erase(folder):
        print_outcome(folder, erased)
    recovery = asyncio.run(recover(folder))
    click.echo("\n".join(recovery.done) or "There was nothing to close.")
    for problem in recovery.problems:
        click.echo(f"Error: {problem}", err=True)
    sys.exit(bool(recovery.problems))
