"""The commands that show how an archive looks: `replay` and `qa`."""

import shlex

import click

from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.cli.options import set_option


@click.command("replay")
@click.argument("job", required=False)
@click.argument("url", default="")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="Left out, any free one.",
)
@click.option("--install", is_flag=True, help="First install pywb, in an environment of its own.")
def replay_command(job: str | None, url: str, port: int, install: bool) -> None:
    """Serve a job's archive on this machine, and print a link to it.

    The link leads to URL, or to the first seed. Replay is by pywb.
    """
    import asyncio

    from archivecrawl.tools.replay import installed
    from archivecrawl.tools.replay.server import serve

    if not (job or install):
        raise click.UsageError("Missing argument 'JOB'.")
    folder = JobFolder.with_output(job) if job else None
    if install:
        click.echo(f"Installing pywb in {installed.own_environment()}", err=True)
        installed.install(installed.own_environment())
        click.echo("pywb is installed.", err=True)
    if folder:
        asyncio.run(serve(folder, url, port))


@click.command("qa")
@click.argument("job")
@click.option(
    "--sample",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    metavar="N",
    help="How many pages to open besides the seeds.",
)
@click.option("--json", "as_json", is_flag=True, help="Print every page's record as JSON.")
@set_option
def qa_command(job: str, sample: int, as_json: bool, pairs: tuple[str, ...]) -> None:
    """Check how pages look in Chromium, from the archive alone.

    It opens the seeds of the latest crawl and a sample of its other pages, and says what is wrong
    with them. It fetches nothing.
    """
    import msgspec

    from archivecrawl.job.job import load_job
    from archivecrawl.job.state.runs import Run
    from archivecrawl.tools import patch
    from archivecrawl.tools.cli.settings import parse_settings
    from archivecrawl.tools.qa.check import run_qa
    from archivecrawl.tools.qa.text import summary

    latest = patch.last_run(JobFolder.named(job))
    loaded = load_job(job, command_line=patch.settings_as_run(latest) | parse_settings(pairs))
    results = run_qa(loaded, latest, sample)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(results)))
        return
    click.echo("\n".join(summary(Run(latest.folder, results.run), results)))
    if any(page.missing for page in results.pages):
        click.echo(f"To fetch what is missing: archivecrawl patch {shlex.quote(job)} --qa")
