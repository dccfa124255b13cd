"""`archivecrawl status`."""

import click


@click.command("status")
@click.argument("job", required=False)
@click.option("--json", "as_json", is_flag=True, help="As the console's API gives it.")
def command(job: str | None, as_json: bool) -> None:
    """Say how a job is doing, or every job under ./jobs/."""
    import json

    from archivecrawl.job.folder import JOBS
    from archivecrawl.tools.cli.progress import progress_line
    from archivecrawl.tools.cli.summary import summary
    from archivecrawl.tools.client import LIVE, Client, described, job_folders

    if job is None:
        jobs = [(folder.name, Client(folder).status()) for folder in job_folders(JOBS)]
        width = max((len(name) for name, _ in jobs), default=0)
        lines = [
            f"{name:<{width}}  {s.state:<8}  {s.tallies.done:,} done, {s.queued:,} queued"
            for name, s in jobs
        ]
        text = "\n".join(lines) or f"There are no jobs in {JOBS}/."
        click.echo(json.dumps([described(*job) for job in jobs]) if as_json else text)
        return
    client = Client.named(job)
    status = client.status()
    if as_json:
        click.echo(json.dumps(described(client.folder.name, status)))
        return
    click.echo(f"{client.folder.name}: {status.state}")
    if status.state in LIVE:
        click.echo(f"{progress_line(status)}\n{status.reason}".strip())
    elif status.run and status.state != "pending":
        click.echo(summary(client.folder, status))
    else:
        click.echo(status.reason or "It has not been crawled yet.")
