"""`archivecrawl demo`."""

import click


@click.command("demo")
@click.option("--job", default="demo", metavar="JOB", show_default=True, help="Where to put it.")
def command(job: str) -> None:
    """Archive a small built-in site. Needs no network."""
    from archivecrawl.tools.cli.crawling import crawl
    from archivecrawl.tools.demo import serve_demo

    with serve_demo() as url:
        click.echo(f"Serving the demo site at {url}", err=True)
        # The port differs each time, so there is never anything to resume.
        crawl(
            {
                "ARCHIVE_SEEDS": [url],
                "ARCHIVE_JOB": job,
                "ARCHIVE_PROFILE": "own-site",
                "ARCHIVE_RUN": "new",
            }
        )
