"""Makes a package in either format. It appears only once it is whole, and the job records it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.cdxj import REVISIT
from archivecrawl.job.archive.captures import entries_in, metadata_of
from archivecrawl.job.archive.packages import PACKAGE_DRAFT, PackageRecord, record_package
from archivecrawl.job.archive.takedowns import refuse_during_erase, takedowns_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import sync_directory
from archivecrawl.job.state.lock import Lock
from archivecrawl.job.state.logs import log_time
from archivecrawl.job.state.runs import Run
from archivecrawl.tools.package.bag import write_bag
from archivecrawl.tools.package.contents import Contents, choose_contents, filtered
from archivecrawl.tools.package.secrets import refuse_secrets
from archivecrawl.tools.package.wacz.writer import write_wacz


class Package(NamedTuple):
    """What `make_package` wrote."""

    warcs: int
    #: None for a bag, which has no page list.
    pages: int | None
    size: int
    #: What the package lacks, for the operator.
    warnings: list[str]


def default_name(job: JobFolder, run: Run | None, *, as_bag: bool) -> str:
    return f"{job.name}{f'-{run.id}' if run else ''}{'-bag' if as_bag else '.wacz'}"


def make_package(
    job: JobFolder,
    path: Path,
    *,
    as_bag: bool = False,
    run: Run | None = None,
    include_secrets: bool = False,
) -> Package:
    """Packs the finished WARCs of one run, or of all. A WACZ replaces a file, and a bag nothing."""
    _check_output(path, as_bag=as_bag)
    takedowns = takedowns_of(job)
    refuse_during_erase(job)
    chosen = choose_contents(job, run)
    try:
        with _scratch(path) as scratch, filtered(chosen, takedowns.withheld, scratch) as contents:
            if not include_secrets:
                refuse_secrets(job, contents.warcs, entries_in(contents.indexes))
            draft, pages = scratch / "package", None
            if as_bag:
                write_bag(contents, takedowns.withheld, draft)
            else:
                pages = write_wacz(contents, draft)
            warnings = [*contents.warnings, *_lacking_originals(contents)]
            refuse_during_erase(job)
            if takedowns_of(job).events != takedowns.events:
                raise JobError(f"The take-downs of {job.name} changed meanwhile. Package it again.")
            # The record comes first, so that a kill leaves no package that the job does not know.
            warnings += _record(contents, path, len(takedowns.events))
            size = sum(file.stat().st_size for file in (draft, *draft.rglob("*")) if file.is_file())
            draft.rename(path)
            sync_directory(scratch.parent)
    except OSError as error:
        raise JobError(f"Cannot pack {job.path} into {path}: {error.strerror}") from None
    return Package(len(contents.warcs), pages, size, warnings)


def _check_output(path: Path, *, as_bag: bool) -> None:
    if not as_bag:
        if path.suffix.lower() != ".wacz":
            raise JobError(f"{path}: replay tools need the name to end in .wacz")
        if path.is_dir():
            raise JobError(f"{path} is a folder. Name a file, or give --format bagit.")
    elif path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
        raise JobError(f"{path} is there already. A bag needs a new or an empty folder.")
    elif path.resolve() == Path.cwd() or path.is_mount():
        raise JobError(f"A bag cannot take the place of {path}. Name a new folder inside it.")


@contextmanager
def _scratch(output: Path) -> Iterator[Path]:
    """An empty folder beside the output. What a killed command left there is removed."""
    directory = output.with_name(f".{output.name}{PACKAGE_DRAFT}")
    directory.mkdir(exist_ok=True)
    with Lock(directory / "lock", f"Packaging into {output}"):
        try:
            for path in set(directory.iterdir()) - {directory / "lock"}:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)


def _lacking_originals(contents: Contents) -> Iterator[str]:
    names = (*contents.names, *contents.originals.values())
    # A revisit names an index if its original was in storage at the time.
    files = {*names, *(contents.job.index_of(name).name for name in names)}
    revisits = (e for e in entries_in(contents.indexes) if e.mime == REVISIT and not e.superseded)
    named = (metadata_of(contents.source, entry).get("originalFile") for entry in revisits)
    if outside := sum(name not in files for name in named if name):
        yield (
            f"Revisits whose originals are not in the package: {outside:,}. They are in "
            "dedup.sources, or in the folder of another worker."
        )


def _record(contents: Contents, path: Path, events: int) -> list[str]:
    """A job on a read-only disk can still be packaged, with a warning."""
    warcs = [*contents.originals.values(), *contents.names]
    record = PackageRecord(log_time(time.time()), str(path.resolve()), warcs, events)
    try:
        record_package(contents.job, record)
    except OSError as error:
        return [
            f"{contents.job.packages_file} cannot be written ({error.strerror}), so a later "
            "take-down will not name this package."
        ]
    return []
