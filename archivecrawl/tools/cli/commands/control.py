"""The commands that watch and steer crawls, such as `status`, `pause` and `console`."""

import json
from pathlib import Path

import click

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted
from archivecrawl.job.folder import JOBS
from archivecrawl.tools.cli.options import column_option, seeds_option


@click.command("status")
@click.argument("job", required=False)
@click.option("--json", "as_json", is_flag=True, help="As the console's API gives it.")
def status_command(job: str | None, as_json: bool) -> None:
    """Say how a job is doing, or every job under ./jobs/."""
    from archivecrawl.postprocess.summary import summary
    from archivecrawl.tools.cli.progress import progress_line
    from archivecrawl.tools.client import LIVE, JobClient, described, job_folders

    if job is None:
        jobs = [(folder.name, JobClient(folder).status()) for folder in job_folders(JOBS)]
        width = max((len(name) for name, _ in jobs), default=0)
        lines = [
            f"{name:<{width}}  {s.state:<8}  {s.tallies.done:,} done, {s.queued:,} queued"
            for name, s in jobs
        ]
        text = "\n".join(lines) or f"There are no jobs in {JOBS}/."
        click.echo(json.dumps([described(*job) for job in jobs]) if as_json else text)
        return
    client = JobClient.named(job)
    status = client.status()
    if as_json:
        click.echo(json.dumps(described(client.folder.name, status)))
        return
    click.echo(f"{client.folder.name}: {status.state}")
    if status.state in LIVE:
        click.echo(f"{progress_line(status)}\n{status.reason}".strip())
    elif status.run and status.state != "pending":
        click.echo(summary(client.folder, status))
    else:
        click.echo(status.reason or "It has not been crawled yet.")


@click.command("pause")
@click.argument("job")
def pause_command(job: str) -> None:
    """Make a running crawl begin no more fetches."""
    from archivecrawl.tools.client import JobClient

    client = JobClient.named(job)
    click.echo(f"{client.folder.name}: {client.pause().state}")


@click.command("resume")
@click.argument("job")
def resume_command(job: str) -> None:
    """Go on with a paused crawl.

    One that was stopped, died or reached a limit is started again, in the background.
    """
    from archivecrawl.tools.client import LIVE, JobClient

    client = JobClient.named(job)
    was_live = client.settled().state in LIVE
    status = client.resume()
    if status.state == "failed":
        raise JobError(status.reason)
    click.echo(f"{client.folder.name}: {status.state}. {status.reason}".strip(". "))
    if status.state in LIVE and not was_live:
        click.echo("It runs in the background: `archivecrawl status` shows how it is doing.")


@click.command("stop")
@click.argument("job")
def stop_command(job: str) -> None:
    """End a crawl cleanly. It can be resumed."""
    from archivecrawl.tools.client import JobClient

    client = JobClient.named(job)
    status = client.stop()
    click.echo(f"{client.folder.name}: {status.state}")
    if status.state == "stalled":
        raise click.ClickException(status.reason)


@click.command("add")
@click.argument("job")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@seeds_option
@column_option
def add_command(job: str, urls: tuple[str, ...], seeds: Path | None, column: str) -> None:
    """Add seeds to a job's latest run.

    For later runs to have them too, put them in the job's seeds.txt.
    """
    from archivecrawl.job.seeds.reader import all_or_none, read_seeds, read_seeds_file
    from archivecrawl.tools.client import LIVE, JobClient

    client = JobClient.named(job)
    lines = all_or_none(lambda complain: read_seeds(urls, "the command line", complain, click.echo))
    if seeds:
        lines += all_or_none(lambda complain: read_seeds_file(seeds, complain, click.echo, column))
    click.echo(f"Added {counted(client.add(lines), 'seed')} to {client.folder.name}.")
    click.echo("Any that this run has already seen are not fetched again.")
    if client.status().state not in LIVE:
        click.echo("It is not running: `archivecrawl resume` fetches them.")


@click.command("leave")
@click.argument("job")
@click.argument("url")
def leave_command(job: str, url: str) -> None:
    """Fetch no more URLs of this one's shape, as for a trap.

    It holds for the rest of the job's latest run.
    """
    from archivecrawl.tools.client import JobClient
    from archivecrawl.tools.shapes import leave, shape_of

    client = JobClient.named(job)
    click.echo(leave(client, *shape_of(client, url)))


@click.command("bring-back")
@click.argument("job")
@click.argument("url")
def bring_back_command(job: str, url: str) -> None:
    """Fetch the URLs of this one's shape that were left as traps."""
    from archivecrawl.tools.client import LIVE, JobClient
    from archivecrawl.tools.shapes import bring_back, shape_of

    client = JobClient.named(job)
    click.echo(bring_back(client, *shape_of(client, url)))
    if client.status().state not in LIVE:
        click.echo("It is not running: `archivecrawl resume` fetches them.")


_PEM_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("console")
@click.option(
    "--jobs",
    type=click.Path(file_okay=False, path_type=Path),
    default="jobs",
    show_default=True,
    metavar="DIR",
    help="The folder of jobs.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8642,
    show_default=True,
    metavar="N",
    help="0 takes any free one.",
)
@click.option(
    "--bind", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where to listen."
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="A host name that the console is reached by, as through a proxy.",
)
@click.option("--cert", type=_PEM_FILE, metavar="FILE", help="Serve HTTPS, with this certificate.")
@click.option("--key", type=_PEM_FILE, metavar="FILE", help="The certificate's private key.")
def console_command(
    jobs: Path, port: int, bind: str, hosts: tuple[str, ...], cert: Path | None, key: Path | None
) -> None:
    """Set up, watch and steer crawls from a browser.

    The token to sign in with is ARCHIVECRAWL_TOKEN, or is made and printed at the start.
    """
    from archivecrawl.tools.console.server import serve
    from archivecrawl.tools.serving import tls_context

    if key and not cert:
        raise click.UsageError("--key needs --cert.")
    serve(jobs, bind, port, hosts, tls_context(cert, key) if cert else None)
