"""`archivecrawl verify`."""

import sys
from pathlib import Path

import click

_SHOWN = 200


@click.command("verify")
@click.argument("targets", nargs=-1, required=True, metavar="JOB_OR_WARC...")
def command(targets: tuple[str, ...]) -> None:
    """Check jobs, WARC or ARC files, or folders of them for damage.

    The files may be any tool's. The exit code is 1 if anything is wrong.
    """
    from contextlib import closing

    from archivecrawl.common.errors import JobError
    from archivecrawl.common.warc.records import ARCHIVE_SUFFIXES, INDEX_SUFFIXES
    from archivecrawl.job.folder import JobFolder
    from archivecrawl.postprocess.alerts import printable
    from archivecrawl.tools.verify.job import check_job
    from archivecrawl.tools.verify.warcs import Verification

    def report(problem: str) -> None:
        if verification.problems <= _SHOWN:
            click.echo(printable(problem))

    jobs, warcs = [], []
    for target in dict.fromkeys(targets):
        path, folder = Path(target), JobFolder.named(target)
        if path.is_file() and path.suffix.lower() == ".wacz":
            raise JobError(f"{target} is a ZIP file. Unzip it, and verify its archive folder.")
        if path.is_file() and path.name.lower().endswith(INDEX_SUFFIXES):
            raise JobError(f"{target} is an index. Verify the WARC or ARC files that it lists.")
        if path.is_file():
            warcs.append(path)
        elif folder.exists():
            jobs.append(folder)
        elif found := [p for p in path.rglob("*") if p.name.lower().endswith(ARCHIVE_SUFFIXES)]:
            warcs += sorted(found)
        else:
            raise JobError(f"{target} is not a job, a WARC or ARC file, or a folder that has any.")
    verification = Verification(report)
    with closing(verification.catalog):
        try:
            for folder in jobs:
                moved = set(check_job(folder, warcs, verification))
                warcs = [path for path in warcs if path not in moved]
            for path in warcs:
                verification.check_warc(path)
        except OSError as error:
            raise JobError(f"Cannot read {error.filename}: {error.strerror}") from None
        verification.check_revisits()
    for note, count in verification.notes.items():
        click.echo(f"{note}: {count:,}")
    problems = verification.problems
    verdict = f"Problems: {problems:,}" if problems else "All is well"
    shown = f", of which the first {_SHOWN} are shown" if problems > _SHOWN else ""
    click.echo(
        f"Checked {verification.records:,} records in {len(verification.names):,} WARC file(s). "
        f"{verdict}{shown}."
    )
    sys.exit(bool(problems))
