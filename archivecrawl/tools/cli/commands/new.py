"""`archivecrawl new`."""

import shlex
from itertools import chain
from pathlib import Path

import click

from archivecrawl.tools.cli.options import column_option, job_option, seeds_option


@click.command("new")
@click.argument("words", nargs=-1, metavar="[JOB] [URL]...")
@seeds_option
@column_option
@job_option
@click.option("--profile", default="default", metavar="NAME", help="Settings to start from.")
def command(
    words: tuple[str, ...], seeds: Path | None, column: str, job: str | None, profile: str
) -> None:
    """Write a commented job, to edit and then crawl.

    The first argument names the job, unless it starts with a scheme such as https://.
    """
    from archivecrawl.common.urls import hostname
    from archivecrawl.job.folder import JobFolder, safe_name
    from archivecrawl.job.new import new_job
    from archivecrawl.job.seeds.reader import read_seeds, read_seeds_file, seed_urls

    def complain(problem: str) -> None:
        click.echo(f"Left out: {problem}", err=True)

    if not job and words and "://" not in words[0]:
        job, words = words[0], words[1:]
    given = read_seeds(words, "arguments", complain, click.echo)
    listed = read_seeds_file(seeds, complain, click.echo, column) if seeds else ()
    lines = list(dict.fromkeys(chain(given, listed)))
    first = next(seed_urls(lines), None)
    job = job or (safe_name(hostname(first)) if first else "my-crawl")
    folder = JobFolder.named(job)
    new_job(folder, lines, profile)
    click.echo(f"Wrote {folder.config_file} and {folder.seeds_file}.")
    advice = "Look them over" if first else "Put your URLs in seeds.txt"
    click.echo(f"{advice}, then run: archivecrawl crawl --job {shlex.quote(job)}")
