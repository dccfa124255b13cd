"""Erases a take-down's captures from a job's WARCs. A kill at any moment loses nothing else.

1. `erase_file` records the request. From then on other commands refuse the job.
2. The new WARCs and indexes are written beside the old ones.
3. `erase_swap_file` lists them. Before this an erase starts over, and after it goes on.
4. They replace the old ones, and the manifest, the ledgers and the audit log follow. Each of these
   steps can be repeated.
"""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import index_key
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.job.archive.captures import captures_among, entries_in
from archivecrawl.job.archive.manifest import read_manifest, replace_in_manifest
from archivecrawl.job.archive.takedowns import Event, UrlSet, log_event, takedowns_of
from archivecrawl.job.archive.uploads import upload_lock_file
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write, sync_directory
from archivecrawl.job.state.lock import Lock, file_lock
from archivecrawl.job.state.qa import erase_from_qa, qa_lock_file
from archivecrawl.job.state.runs import all_runs
from archivecrawl.job.state.worker_slot import take_job
from archivecrawl.tools.launcher import Launcher, WrongState
from archivecrawl.tools.rewrite.plan import RewritePlan
from archivecrawl.tools.rewrite.revisits import NewOriginal
from archivecrawl.tools.rewrite.warcs import Rewritten, rewrite_warc
from archivecrawl.tools.takedown.ledgers import update_ledgers
from archivecrawl.tools.takedown.mirror import erase_from_mirrors
from archivecrawl.tools.takedown.torn import erase_from_torn
from archivecrawl.tools.takedown.withhold import concerning, take_down
from archivecrawl.write.recovery import recover

_T = TypeVar("_T")
#: Ends a new file's name until the swap. No pattern for WARCs or indexes matches that name.
_NEW = ".rewritten"


class _Swap(msgspec.Struct):
    """The content of `erase_swap_file`."""

    event: Event
    warcs: dict[str, Rewritten]
    new_originals: list[NewOriginal]


def refuse_if_running(folder: JobFolder) -> None:
    if Launcher(folder).is_alive():
        raise WrongState(
            f"{folder.name} is running. Stop it before erasing. A take-down that only withholds "
            "works at once."
        )


def erase(folder: JobFolder, request: Event) -> Event:
    """Takes the URL down if need be, and erases its captures. Returns the audit log's event."""
    refuse_if_running(folder)
    finish_erase(folder)
    request = replace(take_down(folder, request), action="erase")
    # Closing what a crash left open also leaves the ledgers with no lengths or index lines to move.
    if problems := asyncio.run(recover(folder)).problems:
        raise JobError("\n".join([*problems, "The captures are withheld, and nothing is erased."]))
    with _alone(folder):
        if any(folder.warcs.glob("*.open")) or folder.erase_file.exists():
            raise JobError(f"Another command has just worked on {folder.name}. Run this again.")
        _write(folder.erase_file, request)
        return _carry_out(folder)


def finish_erase(folder: JobFolder) -> Event | None:
    """Completes an erase that was interrupted, if there is one."""
    if not folder.erase_file.exists():
        return None
    with _alone(folder):
        return _carry_out(folder) if folder.erase_file.exists() else None


@contextmanager
def _alone(folder: JobFolder) -> Iterator[None]:
    """Keeps crawls and QA out, and uploads from taking or removing a WARC that is changing."""
    with (
        take_job(folder, to_erase=True),
        Lock(qa_lock_file(folder), f"QA of {folder.name}"),
        file_lock(upload_lock_file(folder)),
    ):
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise JobError(f"Cannot erase from {folder.path}: {error}. Run this again.") from None


def _carry_out(folder: JobFolder) -> Event:
    try:
        if not folder.erase_swap_file.exists():
            _remove_new_files(folder)
            _write(folder.erase_swap_file, _prepare(folder, _read(folder.erase_file, Event)))
    except BaseException:
        # No WARC has changed yet, so a full disk or Ctrl-C need not keep the job closed.
        if not folder.erase_swap_file.exists():
            _remove_new_files(folder)
            folder.erase_file.unlink()
        raise
    swap = _read(folder.erase_swap_file, _Swap)
    _swap(folder, swap)
    for path in (folder.erase_swap_file, folder.erase_file):
        path.unlink()
        sync_directory(folder.path)
    return swap.event


def _prepare(folder: JobFolder, request: Event) -> _Swap:
    urls = UrlSet([request])
    captures = captures_among(folder, urls)
    here = {path.name for path in folder.warcs.glob("*.warc.gz")}
    spared, unreached = _out_of_reach(folder, urls, captures, here)
    plan = RewritePlan(folder, here, lambda url: url in urls and index_key(url) not in spared)
    warcs = {name: rewrite_warc(plan, name, *_new_files(folder, name)) for name in plan.changes}
    erase_from_mirrors(folder, captures)
    erase_from_torn(folder, urls)
    for run in all_runs(folder):
        erase_from_qa(run, urls)
    event = replace(
        concerning(folder, request, captures),
        captures=sum(each.filename in here and plan.removes(each.url) for each in captures),
        warcs=tuple(sorted(warcs)),
        unreached=tuple(sorted(unreached)),
    )
    return _Swap(event, warcs, list(plan.new_originals.values()))


def _out_of_reach(
    folder: JobFolder, urls: UrlSet, captures: list[IndexEntry], here: set[str]
) -> tuple[set[str], set[str]]:
    """The index keys whose captures must stay, and the absent WARCs that the erase needs.

    A revisit in an absent WARC cannot be given its content, so its original is not erased yet.
    """
    indexed = {f"{path.stem}.warc.gz" for path in folder.indexes.glob("*.cdxj")}
    originals = [each for each in captures if each.mime != REVISIT and each.filename in here]
    digests = {each.digest for each in originals}
    entries = entries_in(map(folder.index_of, indexed - here)) if digests else ()
    revisits = {
        (entry.filename, entry.digest)
        for entry in entries
        if entry.mime == REVISIT and entry.digest in digests and entry.url not in urls
    }
    wanted = {digest for _, digest in revisits}
    # Without its index, nothing says what a WARC holds.
    unreached = {each.filename for each in captures} | (read_manifest(folder).keys() - indexed)
    return (
        {index_key(each.url) for each in originals if each.digest in wanted},
        (unreached - here) | {name for name, _ in revisits},
    )


def _swap(folder: JobFolder, swap: _Swap) -> None:
    for name in swap.warcs:
        old_files = folder.warcs / name, folder.index_of(name)
        for new, old in zip(_new_files(folder, name), old_files, strict=True):
            if new.exists():
                new.replace(old)
            sync_directory(old.parent)
    if swap.warcs:
        replace_in_manifest(folder, {name: each.sha256 for name, each in swap.warcs.items()})
        update_ledgers(folder, swap.event.time, swap.warcs, swap.new_originals)
    if (swap.warcs or swap.event.unreached) and swap.event not in takedowns_of(folder).events:
        log_event(folder, swap.event)


def _new_files(folder: JobFolder, warc: str) -> tuple[Path, Path]:
    """Each is on the disk of the file that it will replace."""
    name = f".{warc.removesuffix('.warc.gz')}{_NEW}"
    return folder.warcs / name, folder.indexes / name


def _remove_new_files(folder: JobFolder) -> None:
    for directory in (folder.warcs, folder.indexes):
        for path in directory.glob(f".*{_NEW}*"):
            path.unlink()


def _write(path: Path, value: object) -> None:
    with atomic_write(path) as file:
        file.write(msgspec.json.encode(value))


def _read(path: Path, kind: type[_T]) -> _T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except ValueError as error:
        raise JobError(f"{path} is damaged ({error}), so the erase cannot go on.") from None
