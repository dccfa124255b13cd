"""`archivecrawl report`."""

import sys
from typing import TYPE_CHECKING

import click

from archivecrawl.common.errors import JobError

if TYPE_CHECKING:
    from archivecrawl.job.state.runs import Run


@click.command("report")
@click.argument("job")
@click.option("--run", "name", metavar="RUN", help="A folder of runs/. Left out, the latest.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON; write no file.")
def command(job: str, name: str | None, as_json: bool) -> None:
    """Write a run's reports, and say if the crawl is good.

    It works while the job runs, too.
    """
    import sqlite3

    from archivecrawl.postprocess.reports.build import build_report
    from archivecrawl.postprocess.reports.files import write_reports
    from archivecrawl.postprocess.reports.saved import json_pieces, reports_folder
    from archivecrawl.postprocess.reports.terminal import finding_lines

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
    from pathlib import Path

    from archivecrawl.job.folder import JobFolder
    from archivecrawl.job.state.runs import all_runs

    folder = JobFolder.with_output(job)
    runs = {run.id: run for run in all_runs(folder)}
    if not runs:
        raise JobError(f"{folder.path} has not been crawled yet.")
    wanted = Path(name).name if name else max(runs)
    if wanted not in runs:
        latest = ", ".join(list(runs)[-5:])
        raise JobError(f"{folder.path} has no run {name!r}. Its latest are {latest}.")
    return runs[wanted]
