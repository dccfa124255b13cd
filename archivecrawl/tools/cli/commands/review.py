"""The commands that show how an archive looks: `replay` and `qa`."""

import click

from archivecrawl.job.folder import JobFolder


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
