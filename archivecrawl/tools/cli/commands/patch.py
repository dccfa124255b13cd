"""`archivecrawl patch`."""

import click

from archivecrawl.tools.cli.options import set_option


@click.command("patch")
@click.argument("job")
@click.option("--dry-run", is_flag=True, help="Only measure how many pages replay whole.")
@click.option("--no-browser", is_flag=True, help="Open no page, even if a browser is installed.")
@set_option
def command(job: str, dry_run: bool, no_browser: bool, pairs: tuple[str, ...]) -> None:
    """Repair a finished crawl, in a small new run.

    It tries again what failed, and fetches what the captured pages lack.
    """
    from archivecrawl.job.folder import JobFolder
    from archivecrawl.job.job import load_job
    from archivecrawl.job.state.patches import read_account
    from archivecrawl.postprocess.reports.text import counted
    from archivecrawl.tools import patch
    from archivecrawl.tools.cli.settings import parse_settings

    latest = patch.last_run(JobFolder.named(job))
    settings = patch.settings_as_run(latest) | parse_settings(pairs)
    loaded = load_job(job, command_line=settings)
    if lack := "" if no_browser else patch.why_no_browser(loaded):
        click.echo(f"Only the embeds that the extractors found are checked. {lack}", err=True)
    with_browser = not (no_browser or lack)
    if dry_run:
        from archivecrawl.tools import dry_run as measuring

        click.echo(measuring.dry_run(loaded, latest, with_browser=with_browser))
        return
    run = patch.begin_patch(loaded.folder, with_browser=with_browser)

    from archivecrawl.tools.cli.crawling import crawl

    click.echo("Examining the captured pages first. Nothing is fetched until then.", err=True)
    try:
        crawl(settings | {"ARCHIVE_JOB": job, "ARCHIVE_RUN": "resume"})
    finally:
        if (account := read_account(run)) and account.after:
            click.echo(f"Pages that replay whole: {account.before} before, {account.after} after")
            if missing := account.after.missing:
                lack = counted(missing, "request")
                click.echo(f"The others still lack {lack}. The report gives the causes.")
