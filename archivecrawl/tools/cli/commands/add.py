"""`archivecrawl add`."""

from pathlib import Path

import click

from archivecrawl.tools.cli.options import column_option, seeds_option


@click.command("add")
@click.argument("job")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@seeds_option
@column_option
def command(job: str, urls: tuple[str, ...], seeds: Path | None, column: str) -> None:
    """Add seeds to a job's latest run.

    For later runs to have them too, put them in the job's seeds.txt.
    """
    from archivecrawl.job.seeds.reader import all_or_none, read_seeds, read_seeds_file
    from archivecrawl.postprocess.reports.text import counted
    from archivecrawl.tools.client import LIVE, Client

    client = Client.named(job)
    lines = all_or_none(lambda complain: read_seeds(urls, "the command line", complain, click.echo))
    if seeds:
        lines += all_or_none(lambda complain: read_seeds_file(seeds, complain, click.echo, column))
    click.echo(f"Added {counted(client.add(lines), 'seed')} to {client.folder.name}.")
    click.echo("Any that this run has already seen are not fetched again.")
    if client.status().state not in LIVE:
        click.echo("It is not running: `archivecrawl resume` fetches them.")
