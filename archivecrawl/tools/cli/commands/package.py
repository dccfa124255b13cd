"""`archivecrawl package`."""

from pathlib import Path

import click


@click.command("package")
@click.argument("job")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.wacz",
    help="Left out, it is named after the job.",
)
@click.option(
    "--include-secrets", is_flag=True, help="Pack WARCs that hold passwords, keys or sessions too."
)
def command(job: str, output: Path | None, include_secrets: bool) -> None:
    """Pack a job's archive into one WACZ file, for replay."""
    from archivecrawl.common.errors import JobError
    from archivecrawl.common.units import size
    from archivecrawl.job.folder import JobFolder
    from archivecrawl.tools.wacz.writer import write_wacz

    folder = JobFolder.with_output(job)
    output = output or Path(f"{folder.name}.wacz")
    if output.suffix.lower() != ".wacz":
        raise JobError(f"{output}: replay tools need the name to end in .wacz")
    package = write_wacz(folder, output, include_secrets=include_secrets)
    for warning in package.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"Wrote {output} ({size(package.size)})")
    click.echo(f"  {package.warcs:,} WARC file(s), {package.pages:,} page(s)")
