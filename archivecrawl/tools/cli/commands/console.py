"""`archivecrawl console`."""

from pathlib import Path

import click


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
def command(jobs: Path, port: int, bind: str, hosts: tuple[str, ...]) -> None:
    """Set up, watch and steer crawls from a browser.

    The token to sign in with is ARCHIVECRAWL_TOKEN, or is made and printed at the start.
    """
    from archivecrawl.tools.console.server import serve

    serve(jobs, bind, port, hosts)
