"""`archivecrawl crawl`."""

import gc
import logging
import signal
import sys
from pathlib import Path
from typing import Any

import click

from archivecrawl.tools.cli.options import column_option, job_option, seeds_option, set_option


@click.command("crawl")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@seeds_option
@column_option
@job_option
@click.option("--profile", metavar="NAME", help="Settings to start from, such as own-site.")
@click.option("--new", is_flag=True, help="Abandon an unfinished run, and begin another.")
@click.option("--resume", is_flag=True, help="Reopen the latest run, even if it finished.")
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Processes to share the hosts among, as for one on each core.",
)
@set_option
def command(
    urls: tuple[str, ...],
    seeds: Path | None,
    column: str,
    job: str | None,
    profile: str | None,
    new: bool,
    resume: bool,
    workers: int,
    pairs: tuple[str, ...],
) -> None:
    """Archive a site, or carry on with a job.

    Ctrl-C stops the crawl, and the same command resumes it.
    """
    # Until the crawl has a handler, Ctrl-C ends the process, which loses nothing. An exception
    # could be raised where the import system ignores it, and the crawl would go ahead.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    from archivecrawl.job.state.launch import seeds_logger
    from archivecrawl.tools.cli.settings import parse_settings

    if new and resume:
        raise click.UsageError("Give --new or --resume, not both.")
    given: dict[str, Any] = {
        "ARCHIVE_SEEDS": list(urls),
        "ARCHIVE_SEEDS_FILE": seeds and str(seeds),
        "ARCHIVE_SEEDS_COLUMN": column,
        "ARCHIVE_JOB": job,
        "ARCHIVE_PROFILE": profile,
        "ARCHIVE_RUN": "new" if new else "resume" if resume else "",
    }
    settings = parse_settings(pairs) | {name: value for name, value in given.items() if value}
    seeds_logger.setLevel(logging.INFO)
    seeds_logger.addHandler(logging.StreamHandler(sys.stdout))
    if workers > 1:
        from archivecrawl.tools.cli.supervisor import supervise

        supervise(settings, workers)
    else:
        # Imports make many objects and no garbage. The crawl switches collection on again.
        gc.disable()
        from archivecrawl.tools.cli.crawling import crawl

        crawl(settings)
