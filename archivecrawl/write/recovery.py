"""Closes what a crash left open in a job, without crawling."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.records import OPEN, Damage
from archivecrawl.job.archive.manifest import add_to_manifest, read_manifest
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.layout import MAIN
from archivecrawl.job.state.ledger import Ledger, behind, ledger_paths
from archivecrawl.job.state.worker_slot import take_job
from archivecrawl.write.warc.finalize import (
    LOSS_ADVICE,
    Closed,
    WarcFinalizer,
    losses,
    remove_if_duplicate,
    save_tail,
    truncate,
)
from archivecrawl.write.warc.index import Indexes, mark_superseded
from archivecrawl.write.warc.salvage import Salvage


@dataclass
class Recovery:
    """Sentences for the operator: what was done, and what could not be put right."""

    done: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def add(self, closed: Closed) -> None:
        if closed.is_lost:
            self.problems.append(f"{losses([closed])} {LOSS_ADVICE}")
            return
        finished = closed.path.with_suffix("")
        words = [f"Closed {finished}." if finished.exists() else f"Removed {closed.path}."]
        if closed.salvaged is not None:
            words.append(f"Captures salvaged: {closed.salvaged:,}.")
        if closed.bytes_cut and closed.salvaged is None:
            words.append(f"Cut {closed.bytes_cut:,} bytes, whose URLs are still queued.")
        elif closed.bytes_cut:
            words.append(f"Cut a torn tail of {closed.bytes_cut:,} bytes.")
        self.done.append(" ".join(words))
        self.add_gaps(finished, closed.gaps)

    def add_gaps(self, path: Path, gaps: Iterable[Damage]) -> None:
        self.problems += [
            f"{path}, offset {gap.offset}: {gap.cause}. The records around it are kept."
            for gap in gaps
        ]


async def recover(folder: JobFolder) -> Recovery:
    recovery = Recovery()
    try:
        with take_job(folder):
            for path in sorted(folder.warcs.glob(f"*{OPEN}")):
                if remove_if_duplicate(path):
                    recovery.done.append(f"Removed {path}, all of which is in the finished file.")
            for path in ledger_paths(folder):
                await _by_ledger(folder, path, recovery)
            await _without_ledger(folder, recovery)
            mark_superseded(folder)
    except (OSError, sqlite3.OperationalError) as error:
        raise JobError(f"Cannot recover {folder.path}: {error}") from None
    return recovery


async def recover_worker(
    folder: JobFolder, ledger: Ledger, *, accept_losses: bool = False
) -> list[Closed]:
    """Closes an absent worker's files. The caller must hold that worker's lock, or the job's."""
    ledger.cut_back_logs()
    finalizer = WarcFinalizer(folder, ledger, ledger.worker)
    return await finalizer.finalize_leftovers(accept_losses=accept_losses)


async def _by_ledger(folder: JobFolder, path: Path, recovery: Recovery) -> None:
    try:
        with closing(Ledger(path, folder.path)) as ledger:
            for closed in await recover_worker(folder, ledger):
                recovery.add(closed)
            if ledger.was_behind:
                recovery.done.append(behind(ledger))
    except JobError as error:
        recovery.problems.append(str(error))


async def _without_ledger(folder: JobFolder, recovery: Recovery) -> None:
    """Closes and indexes the WARCs that no sound ledger knows. A scratch ledger sorts the lines."""
    with (
        TemporaryDirectory(dir=folder.state) as scratch,
        closing(Ledger(Path(scratch, "ledger.db"), folder.path)) as ledger,
    ):
        finalizer = WarcFinalizer(folder, ledger, MAIN)
        indexes = finalizer.indexes
        for path in sorted(folder.warcs.glob(f"*.warc.gz{OPEN}")):
            try:
                closed = await _salvage(folder, path, indexes, recovery)
                await finalizer.finalize(path)
                recovery.add(closed)
            except JobError as error:
                recovery.problems.append(str(error))
        manifest = read_manifest(folder)
        for path in sorted(folder.warcs.glob("*.warc.gz")):
            if not folder.index_of(path.name).exists():
                await _index_again(path, indexes, recovery)
            if path.name not in manifest:
                add_to_manifest(folder, path.name)
                recovery.done.append(f"Added {path} to the manifest.")


async def _index_again(path: Path, indexes: Indexes, recovery: Recovery) -> None:
    salvage = Salvage(path)
    await indexes.add_now(path.name, salvage.index_lines())
    await indexes.write(path.name)
    recovery.done.append(f"Indexed {path}.")
    recovery.add_gaps(path, salvage.gaps)
    if salvage.end < path.stat().st_size:
        recovery.problems.append(f"{path}, offset {salvage.end}: no whole record follows.")


async def _salvage(folder: JobFolder, path: Path, indexes: Indexes, recovery: Recovery) -> Closed:
    salvage, size = Salvage(path), path.stat().st_size
    await indexes.add_now(path.stem, salvage.index_lines())
    if size and not salvage.end:
        raise JobError(f"{path} has no whole record, and is left as it is.")
    if tail := save_tail(folder, path, salvage.end):
        recovery.done.append(f"Saved the end of {path.name}, which is no whole record, as {tail}.")
    return Closed(path, truncate(path, salvage.end), salvage.captures, tuple(salvage.gaps))
