"""`archivecrawl pause`."""

import click


@click.command("pause")
@click.argument("job")
def command(job: str) -> None:
    """Make a running crawl begin no more fetches."""
    from archivecrawl.tools.client import Client

    client = Client.named(job)
    click.echo(f"{client.folder.name}: {client.pause().state}")
