"""`archivecrawl add`."""

from pathlib import Path

import click

from archivecrawl.cli.options import seeds_option


@click.command("add")
@click.argument("job")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@seeds_option
def command(job: str, urls: tuple[str, ...], seeds: Path | None) -> None:
    """Add seeds to a job's latest run.

    For later runs to have them too, put them in the job's seeds.txt.
    """
    from archivecrawl.control.client import LIVE, Client, checked_seeds
    from archivecrawl.job.text import open_text
    from archivecrawl.reports.words import counted

    client = Client.named(job)
    lines = checked_seeds(urls, "the command line") if urls else []
    if seeds:
        with open_text(seeds) as file:
            lines += checked_seeds(file, str(seeds))
    click.echo(f"Added {counted(client.add(lines), 'seed')} to {client.folder.name}.")
    click.echo("Any that this run has already seen are not fetched again.")
    if client.status().state not in LIVE:
        click.echo("It is not running: `archivecrawl resume` fetches them.")
