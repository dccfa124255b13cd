"""The commands that make or crawl a job: `crawl`, `demo`, `new`, `import` and `patch`."""

import gc
import logging
import shlex
import shutil
import signal
import sys
import time
from itertools import chain
from pathlib import Path
from typing import Any

import click

from archivecrawl.common.units import counted
from archivecrawl.job.folder import JobFolder, safe_name
from archivecrawl.tools.cli.options import column_option, job_option, seeds_option, set_option


@click.command("crawl")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@seeds_option
@column_option
@job_option
@click.option("--profile", metavar="NAME", help="Settings to start from, such as own-site.")
@click.option("--new", is_flag=True, help="Abandon an unfinished run, and begin another.")
@click.option("--resume", is_flag=True, help="Reopen the latest run, even if it finished.")
@click.option("--paused", is_flag=True, help="Fetch nothing until `archivecrawl resume`.")
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Processes to share the hosts among, as for one on each core.",
)
@set_option
def crawl_command(
    urls: tuple[str, ...],
    seeds: Path | None,
    column: str,
    job: str | None,
    profile: str | None,
    new: bool,
    resume: bool,
    paused: bool,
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
    from archivecrawl.job.state.worker_slot import PAUSED_SINCE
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
        PAUSED_SINCE: paused and time.time(),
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


@click.command("demo")
@click.option("--job", default="demo", metavar="JOB", show_default=True, help="Where to put it.")
def demo_command(job: str) -> None:
    """Archive a small built-in site. Needs no network."""
    from archivecrawl.tools.cli.crawling import crawl
    from archivecrawl.tools.demo import serve_demo

    with serve_demo() as url:
        click.echo(f"Serving the demo site at {url}", err=True)
        # The port differs each time, so there is never anything to resume.
        given = {"ARCHIVE_SEEDS": [url], "ARCHIVE_JOB": job, "ARCHIVE_PROFILE": "own-site"}
        crawl(given | {"ARCHIVE_RUN": "new"}, last_words=f"To look at it: {_replay_command(job)}")


def _replay_command(job: str) -> str:
    """The command that replays a job on this machine, as the user would type it."""
    from archivecrawl.tools.replay.installed import find_wayback

    program = sys.argv[0] if Path(sys.argv[0]).name == "archivecrawl" else "archivecrawl"
    if shutil.which("archivecrawl") == program:
        program = "archivecrawl"
    return shlex.join([program, "replay", job, *["--install"] * (not find_wayback())])


@click.command("new")
@click.argument("words", nargs=-1, metavar="[JOB] [URL]...")
@seeds_option
@column_option
@job_option
@click.option("--profile", default="default", metavar="NAME", help="Settings to start from.")
def new_command(
    words: tuple[str, ...], seeds: Path | None, column: str, job: str | None, profile: str
) -> None:
    """Write a commented job, to edit and then crawl.

    The first argument names the job, unless it starts with a scheme such as https://.
    """
    from archivecrawl.common.urls import hostname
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


@click.command("import")
@click.argument("source", type=click.Path(path_type=Path), metavar="FILE.cxml")
@click.option("--job", metavar="JOB", help="Left out, it is named after the Heritrix job.")
@click.option("--replace", is_flag=True, help="Rewrite an existing job's settings and seeds.")
def import_command(source: Path, job: str | None, replace: bool) -> None:
    """Make a job of a Heritrix crawler-beans.cxml, or of its folder.

    It prints what became of every bean. No script is run.
    """
    from archivecrawl.tools.cxml.importer import default_name, import_job

    job = job or default_name(source)
    folder = JobFolder.named(job)
    report = import_job(source, folder.path, replace=replace, confined=False)
    click.echo(report.table(shutil.get_terminal_size((120, 0)).columns))
    click.echo(f"\n{report.summary}\nWrote {folder.config_file} and {folder.seeds_file}.")
    if count := len(report.blocking):
        click.echo(
            f"The job does not start yet: {counted(count, 'part')} marked ! may have narrowed the "
            "crawl or made it gentler. See `untranslated` in job.toml."
        )
    advice = "Look them over" if report.seed_count else "Put your URLs in seeds.txt"
    click.echo(f"{advice}, then run: archivecrawl crawl --job {shlex.quote(job)}")


@click.command("patch")
@click.argument("job")
@click.option("--dry-run", is_flag=True, help="Only measure how many pages replay whole.")
@click.option("--no-browser", is_flag=True, help="Open no page, even if a browser is installed.")
@click.option("--qa", "only_qa", is_flag=True, help="Repair only the pages that `qa` opened.")
@set_option
def patch_command(
    job: str, dry_run: bool, no_browser: bool, only_qa: bool, pairs: tuple[str, ...]
) -> None:
    """Repair a finished crawl, in a small new run.

    It tries again what failed, and fetches what the captured pages lack.
    """
    from archivecrawl.job.job import load_job
    from archivecrawl.job.state.patches import read_patch_state
    from archivecrawl.tools import patch
    from archivecrawl.tools.cli.settings import parse_settings

    latest = patch.last_run(JobFolder.named(job))
    settings = patch.settings_as_run(latest) | parse_settings(pairs)
    loaded = load_job(job, command_line=settings)
    if lack := "" if no_browser else patch.why_no_browser(loaded):
        click.echo(f"Only the embeds that the extractors found are checked. {lack}", err=True)
    with_browser = not (no_browser or lack)
    if dry_run:
        click.echo(patch.dry_run(loaded, latest, with_browser=with_browser, only_qa=only_qa))
        return
    run = patch.begin_patch(loaded.folder, with_browser=with_browser, only_qa=only_qa)

    from archivecrawl.tools.cli.crawling import crawl

    click.echo("Examining the captured pages first. Little is fetched until then.", err=True)
    try:
        crawl(settings | {"ARCHIVE_JOB": job, "ARCHIVE_RUN": "resume"})
    finally:
        if (state := read_patch_state(run)) and state.after:
            click.echo(f"Pages that replay whole: {state.before} before, {state.after} after")
            if missing := state.after.missing:
                lack = counted(missing, "request")
                click.echo(f"The others still lack {lack}. The report gives the causes.")
