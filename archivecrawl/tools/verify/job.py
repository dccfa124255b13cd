"""Checks a job: its WARCs, and that its manifest, indexes and logs say the same as they do."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from archivecrawl.common.urls.parts import without_userinfo
from archivecrawl.common.warc.cdxj import IndexEntry, read_lines
from archivecrawl.common.warc.records import OPEN, is_present
from archivecrawl.job.archive.manifest import read_manifest, sha256_of
from archivecrawl.job.archive.takedowns import Takedowns, refuse_during_erase, takedowns_of
from archivecrawl.job.archive.uploads import only_in_storage, stored_copy
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.layout import lock_file
from archivecrawl.job.state.lock import is_locked
from archivecrawl.job.state.logs import log_time, parse_crawl_line
from archivecrawl.job.state.runs import all_runs
from archivecrawl.tools.verify.warcs import Verification

_RECOVER = "`archivecrawl recover`"
_LOGGED = "digest = ? AND logged_as IN (?, ?) AND second = ?"


def check_job(folder: JobFolder, others: Sequence[Path], verification: Verification) -> list[Path]:
    """Returns those of the `others` that are the job's own WARCs, moved out of it.

    A crawl that is running is checked as far as it had come.
    """
    refuse_during_erase(folder)
    takedowns = takedowns_of(folder)
    running = is_locked(lock_file(folder))
    until = log_time(time.time()) if running else ""
    # A WARC is indexed, then renamed, then entered in the manifest: so they are listed backwards.
    manifest = read_manifest(folder)
    paths = sorted(folder.warcs.glob("*.warc.gz*"))
    known = manifest.keys() | {f"{path.stem}.warc.gz" for path in folder.indexes.glob("*.cdxj")}
    gone = known - {path.name.removesuffix(OPEN) for path in paths}
    moved = {path.name: path for path in others if path.name in gone}
    finished = [*(path for path in paths if path.suffix == ".gz"), *moved.values()]
    for path in finished:
        try:
            verification.check_warc(path)
            _check_index(folder, path, verification)
            if path.name in manifest and sha256_of(path) != manifest[path.name]:
                verification.problem(path, "its SHA-256 is not the one in the manifest")
        except FileNotFoundError:
            if not stored_copy(path):  # a crawl may have uploaded and removed it meanwhile
                raise
        if path.name not in manifest and not running:
            advice = "" if path.name in moved else f". {_RECOVER} adds it"
            verification.problem(path, f"it is not in the manifest{advice}")
    for path in (path for path in paths if path.suffix == OPEN):
        _check_open(path, verification, running=running)
    for name in sorted(known - moved.keys()):
        if not (is_present(folder.warcs / name) or stored_copy(folder.warcs / name)):
            verification.problem(folder.warcs / name, "the file is missing")
    for name, copy in only_in_storage(folder).items():
        if name not in moved:
            verification.note(f"WARCs that are only in {copy.destination}, and were not read")
            _add_stored(folder.index_of(name), verification)
    for run in all_runs(folder):
        for path in run.log_files("crawl"):
            _check_log(path, until, takedowns, verification)
    for path in () if running else finished:
        for _ in verification.catalog.select("file = ? AND NOT logged", str(path)):
            verification.note("Captures with no log line, such as attempts that were repeated")
    return list(moved.values())


def _add_stored(index: Path, verification: Verification) -> None:
    """Lets a WARC's index stand for it, so that logs and revisits are checked without it."""
    if not index.exists():
        verification.problem(index, f"the index is missing. Restore its WARC, and run {_RECOVER}")
        return
    for number, line in enumerate(read_lines([index]), start=1):
        try:
            verification.catalog.add_stored(IndexEntry.parse(line))
        except ValueError:
            verification.problem(f"{index}, line {number}", "this is not CDXJ")


def _check_open(path: Path, verification: Verification, *, running: bool) -> None:
    if not running:
        verification.problem(path, f"a crash left it open. {_RECOVER} closes it")
        verification.check_warc(path)
        return
    verification.note("WARCs still being written, whose indexes were not checked")
    for name in (path, path.with_suffix("")):
        with suppress(FileNotFoundError):
            verification.check_warc(name, growing=True)
            break


def _check_index(folder: JobFolder, warc: Path, verification: Verification) -> None:
    path, catalog, previous = folder.index_of(warc.name), verification.catalog, b""
    if not path.exists():
        verification.problem(path, f"the index is missing. {_RECOVER} writes it again")
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if line < previous:
                verification.problem(f"{path}, line {number}", "the line is out of order")
            if fault := _index_fault(line, warc, verification):
                verification.problem(f"{path}, line {number}", fault)
            previous = line
    for row in catalog.select("file = ? AND NOT indexed", str(warc)):
        verification.problem(f"{warc}, offset {row['offset']}", f"{row['url']} is not in the index")


def _index_fault(line: bytes, warc: Path, verification: Verification) -> str:
    try:
        entry = IndexEntry.parse(line)
    except ValueError:
        return "this is not CDXJ"
    row = next(
        verification.catalog.select("file = ? AND offset = ?", str(warc), entry.offset), None
    )
    if row is None or entry.filename != warc.name:
        return f"{entry.filename} has no capture at offset {entry.offset}"
    verification.catalog.mark(row, "indexed")
    pairs = {
        "key": (line.decode().partition(" ")[0], entry.line().partition(" ")[0]),
        "URL": (entry.url, row["url"]),
        "time": (entry.timestamp[:14], row["time"][:14]),
        "digest": (entry.digest, row["digest"] or entry.digest),
        "length": (entry.length, str(row["length"])),
    }
    wrong = [name for name, (listed, true) in pairs.items() if listed != true]
    return f"its {wrong[0]} is not that of the record at offset {entry.offset}" if wrong else ""


def _check_log(path: Path, until: str, takedowns: Takedowns, verification: Verification) -> None:
    catalog = verification.catalog
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        for number, text in enumerate(file, start=1):
            if until and (text > until or not text.endswith("\n")):
                break
            place, line = f"{path}, line {number}", parse_crawl_line(text)
            if line is None:
                verification.problem(place, "this is not a line of a crawl log")
            elif line.status > 0 and line.digest and "unwritten:" not in line.annotations:
                started = line.fetch.partition("+")[0]
                # A record names a URL without its user and password, unless secrets are kept.
                names = line.url, without_userinfo(line.url)
                rows = list(catalog.select("logged_as IN (?, ?) AND time = ?", *names, started))
                alike = [row for row in rows if row["digest"] in (line.digest, "")]
                if not rows and takedowns.was_erased(line.url, line.time):
                    verification.note("Captures in the logs that a take-down erased")
                elif not (alike or catalog.has_stored(_LOGGED, line.digest, *names, started[:14])):
                    lack = "a record with another digest" if rows else "no record"
                    verification.problem(place, f"{line.url} has {lack}")
                for row in alike:
                    catalog.mark(row, "logged")
