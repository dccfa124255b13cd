"""`archivecrawl recover`."""

import sys

import click


@click.command("recover")
@click.argument("job")
def command(job: str) -> None:
    """Close the files that a crash left open, without crawling.

    A crawl does the same when it resumes. This also writes any missing index again.
    """
    import asyncio

    from archivecrawl.job.folder import JobFolder
    from archivecrawl.write.recovery import recover

    folder = JobFolder.with_output(job)
    recovery = asyncio.run(recover(folder))
    click.echo("\n".join(recovery.done) or "There was nothing to close.")
    for problem in recovery.problems:
        click.echo(f"Error: {problem}", err=True)
    sys.exit(bool(recovery.problems))
