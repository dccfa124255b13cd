"""The command `upload`."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted, size
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.cli.options import set_option

if TYPE_CHECKING:
    from archivecrawl.job.config.preservation import UploadConfig


@click.command("upload")
@click.argument("job")
@click.argument("names", nargs=-1, metavar="[WARC]...")
@click.option("--restore", is_flag=True, help="Bring back the WARCs that are only in storage.")
@set_option
def upload_command(job: str, names: tuple[str, ...], restore: bool, pairs: tuple[str, ...]) -> None:
    """Copy finished WARCs to S3 or a folder, or bring them back.

    It sends those that upload.to lacks, as a crawl does as it goes. Give the names of WARCs to
    deal with those alone. The exit code is 1 if any is left.
    """
    from archivecrawl.job.archive.manifest import read_manifest
    from archivecrawl.job.archive.settings import table_after_crawl
    from archivecrawl.job.config.preservation import UploadConfig
    from archivecrawl.tools.cli.settings import parse_settings

    folder = JobFolder.with_output(job)
    wanted = {name.rpartition("/")[2] for name in names}
    if unknown := wanted - read_manifest(folder).keys():
        raise JobError(f"{folder.path} has no finished WARC called {min(unknown)}.")
    if restore:
        sys.exit(not _restore(folder, wanted))
    config = table_after_crawl(folder, "upload", UploadConfig, parse_settings(pairs))
    if not config.to:
        raise JobError(f"{folder.config_file}: set `to` under [upload], or give -s upload.to=...")
    sys.exit(not _upload(folder, config, wanted))


def _upload(folder: JobFolder, config: "UploadConfig", wanted: set[str]) -> bool:
    from archivecrawl.common.warc.records import OPEN
    from archivecrawl.job.archive.manifest import read_manifest
    from archivecrawl.job.archive.uploads import current_copies
    from archivecrawl.write.upload.transfers import Transfers

    transfers = Transfers(folder, config.to, _warn)
    url, remove = transfers.destination.url, config.remove_local

    def upload(name: str) -> None:
        if copy := transfers.upload(name, remove=remove):
            click.echo(f"Verified {copy.url} ({size(copy.size)}){', and removed it here' * remove}")

    waiting = (name for name in transfers.waiting(remove=remove) if name in wanted or not wanted)
    succeeded = _each(waiting, upload, f"Cannot upload to {url}")
    copies, manifest = current_copies(folder, url), read_manifest(folder)
    click.echo(f"{url} has {len(copies):,} of the job's {counted(len(manifest), 'finished WARC')}.")
    local = (*folder.warcs.glob("*.warc.gz"), *folder.warcs.glob(f"*{OPEN}"))
    if unfinished := sum(path.name not in manifest for path in local):
        _warn(
            f"WARCs left out because they are not finished: {unfinished:,}. Wait for the crawl or, "
            "after a crash, run `archivecrawl recover`."
        )
    return succeeded


def _restore(folder: JobFolder, wanted: set[str]) -> bool:
    from archivecrawl.job.archive.uploads import only_in_storage
    from archivecrawl.write.upload.transfers import restore

    stored = {n: copy for n, copy in only_in_storage(folder).items() if n in wanted or not wanted}

    def bring_back(name: str) -> None:
        restore(folder, stored[name])
        click.echo(f"Restored {folder.warcs / name} ({size(stored[name].size)})")

    if not stored:
        click.echo("There is nothing to restore.")
    return _each(stored, bring_back, "Cannot restore")


def _each(names: Iterable[str], transfer: Callable[[str], None], failure: str) -> bool:
    """Goes on after a WARC that is refused, and ends at an outage. Says whether all went well."""
    from archivecrawl.write.upload.transfers import Refused, cause_of

    succeeded = True
    for name in names:
        try:
            transfer(name)
        except Refused as error:
            click.echo(f"Error: {error}", err=True)
            succeeded = False
        except OSError as error:
            click.echo(f"Error: {failure}: {name}: {cause_of(error)}.", err=True)
            return False
    return succeeded


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)
