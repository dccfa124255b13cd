"""`archivecrawl stop`."""

import click


@click.command("stop")
@click.argument("job")
def command(job: str) -> None:
    """End a crawl cleanly. It can be resumed."""
    from archivecrawl.tools.client import Client

    client = Client.named(job)
    status = client.stop()
    click.echo(f"{client.folder.name}: {status.state}")
    if status.state == "stalled":
        raise click.ClickException(status.reason)
