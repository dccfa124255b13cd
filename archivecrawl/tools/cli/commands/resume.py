"""`archivecrawl resume`."""

import click

from archivecrawl.common.errors import JobError


@click.command("resume")
@click.argument("job")
def command(job: str) -> None:
    """Go on with a paused crawl.

    One that was stopped, died or reached a limit is started again, in the background.
    """
    from archivecrawl.tools.client import LIVE, Client

    client = Client.named(job)
    was_live = client.settled().state in LIVE
    status = client.resume()
    if status.state == "failed":
        raise JobError(status.reason)
    click.echo(f"{client.folder.name}: {status.state}. {status.reason}".strip(". "))
    if status.state in LIVE and not was_live:
        click.echo("It runs in the background: `archivecrawl status` shows how it is doing.")
