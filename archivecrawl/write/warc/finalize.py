"""Turns open WARCs into finished ones, both in a crawl and after a crash."""

import asyncio
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.records import OPEN, Damage
from archivecrawl.job.archive.manifest import add_to_manifest
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write, sync_directory
from archivecrawl.job.state.ledger import Ledger
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.warc.index import Indexes
from archivecrawl.write.warc.salvage import Salvage

LOSS_ADVICE = "Put it back; or crawl with --new to fetch them again, or --resume to do without."
_BLOCK = 1 << 20


class Closed(NamedTuple):
    """What became of a WARC that a crash left open."""

    path: Path
    bytes_cut: int
    #: How many captures were kept that no ledger knew; None if the crawl fetches those again.
    salvaged: int | None = None
    gaps: tuple[Damage, ...] = ()
    #: The file was gone, with captures that are no longer queued.
    is_lost: bool = False


class WarcFinalizer:
    """Indexes a WARC, renames it and adds it to the manifest. Each step can be repeated."""

    def __init__(self, folder: JobFolder, ledger: Ledger, worker: str) -> None:
        self._folder = folder
        self._ledger = ledger
        self.indexes = Indexes(ledger, folder)
        self._worker = worker

    async def finalize(self, path: Path, sha256: str = "") -> None:
        """Finalizes a file, all of which must be committed."""
        finished = path.with_suffix("")
        if path.exists() and not path.stat().st_size:
            path.unlink()
        elif path.exists():
            _refuse_if_finished_exists(path)
            await self.indexes.write(finished.name)
            path.rename(finished)
        if finished.exists():
            sync_directory(path.parent)
            await asyncio.to_thread(
                add_to_manifest, self._folder, finished.name, sha256, self._worker
            )
        await self.indexes.forget(finished.name)
        self._ledger.forget_file(path)

    async def finalize_leftovers(self, *, accept_losses: bool) -> list[Closed]:
        """Finalizes the WARCs that a crash left open, without what was never committed.

        A file marked `keep_uncommitted` keeps every whole record. A missing file stays in the
        ledger until its loss is accepted, as it may yet be put back.
        """
        closed = []
        for path, length in self._ledger.unclosed_files().items():
            if path.suffix != OPEN:
                continue
            await asyncio.to_thread(remove_if_duplicate, path)
            # A WARC that was finished and then moved away still has its index.
            is_finished = path.with_suffix("").exists() or self._folder.index_of(path.stem).exists()
            if path.exists():
                closed.append(await self._trim(path, length))
            elif length and not is_finished:
                closed.append(Closed(path, 0, is_lost=True))
                if not accept_losses:
                    continue
            await self.finalize(path)
        return closed

    async def _trim(self, path: Path, committed: int) -> Closed:
        if not self._ledger.keeps_uncommitted(path):
            return Closed(path, truncate(path, committed))
        salvage = Salvage(path, committed)
        # Sync before indexing, or a power cut could leave lines without records.
        truncate(path, path.stat().st_size)
        await self.indexes.add_now(path.stem, salvage.index_lines())
        if self._ledger.was_behind:
            save_tail(self._folder, path, salvage.end)
        return Closed(path, truncate(path, salvage.end), salvage.captures, tuple(salvage.gaps))


def losses(closed: list[Closed]) -> str:
    """A message that names the missing WARCs; empty if there are none."""
    return "\n".join(
        f"{each.path} is missing, with captures that its run counts as done."
        for each in closed
        if each.is_lost
    )


def report_losses(closed: list[Closed], context: CrawlContext) -> None:
    if lost := losses(closed):
        if not context.worker.accepts_losses:
            raise JobError(f"{lost} {LOSS_ADVICE}")
        context.control.alert(lost)


def remove_if_duplicate(path: Path) -> bool:
    """Removes an open WARC if the finished one of its name has every byte of it.

    A backup or another copy of the job, laid over the folder, leaves such a pair.
    """
    finished = path.with_suffix("")
    if not (path.exists() and finished.exists()):
        return False
    with path.open("rb") as copy, finished.open("rb") as whole:
        while block := copy.read(_BLOCK):
            if block != whole.read(len(block)):
                _refuse_if_finished_exists(path)
    path.unlink()
    return True


def save_tail(folder: JobFolder, path: Path, start: int) -> Path | None:
    """Copies the end of a WARC to `torn/` before it is cut, as no ledger accounts for it."""
    if path.stat().st_size <= start:
        return None
    tail = folder.torn / f"{path.stem}.{start}"
    tail.parent.mkdir(exist_ok=True)
    with path.open("rb") as file, atomic_write(tail) as copy:
        file.seek(start)
        shutil.copyfileobj(file, copy)
    return tail


def _refuse_if_finished_exists(path: Path) -> None:
    if (finished := path.with_suffix("")).exists():
        raise JobError(f"Both {path} and {finished.name} exist, and differ. Move one of them away.")


def truncate(path: Path, length: int) -> int:
    """Truncates and syncs a file, and returns how many bytes were removed."""
    with path.open("r+b") as file:
        surplus = file.seek(0, os.SEEK_END) - length
        if surplus > 0:
            file.truncate(length)
        os.fsync(file.fileno())
    return surplus
