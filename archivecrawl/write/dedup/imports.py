"""`dedup.sources`: other jobs, which are read in place, and files, which are imported once."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.records import ARCHIVE_SUFFIXES, INDEX_SUFFIXES
from archivecrawl.job.archive.uploads import only_in_storage
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.state.database import Database, as_json
from archivecrawl.job.state.ledger import read_only
from archivecrawl.write.dedup.digest_index import DigestIndex, key_of, read_original
from archivecrawl.write.dedup.original import Original
from archivecrawl.write.dedup.sources import originals_in

logger = logging.getLogger(__name__)

#: A larger file takes long enough for the operator to wonder.
_SLOW_BYTES = 50_000_000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT);
CREATE TABLE IF NOT EXISTS originals (key TEXT, source INTEGER, form TEXT, original TEXT,
    UNIQUE (key, source, form));
CREATE TABLE IF NOT EXISTS algorithms (source INTEGER, name TEXT)
"""
#: Part of each file's stamp. Raising it has every file imported again.
_VERSION = 2
_SUFFIXES = ARCHIVE_SUFFIXES + INDEX_SUFFIXES
_ADD = "INSERT OR IGNORE INTO originals VALUES (?, ?, ?, ?)"
_FIND = "SELECT source, original FROM originals WHERE key = ?"


def check_sources(job: Job) -> None:
    """Raises JobError if `dedup.sources` names something that is not there."""
    for name in job.config.dedup.sources if job.config.dedup.enabled else ():
        _locate(job.folder, name)


def find_sources(folder: JobFolder, names: Iterable[str]) -> tuple[list[DigestIndex], list[Path]]:
    """The jobs and the files that the names stand for."""
    jobs, files = [], []
    for name in names:
        path = _locate(folder, name)
        if path == folder.path.resolve():
            continue
        if path == folder.indexes.resolve():
            files += sorted(path.glob("*.cdxj"))
            continue
        if JobFolder(path).exists():
            index = DigestIndex(JobFolder(path))
            if not index.is_empty():
                jobs.append(index)
                continue
            # It was crawled without deduplication, or its state is gone.
            index.close()
            files += sorted((source := JobFolder(path)).warcs.glob("*.warc.gz"))
            files += filter(Path.exists, map(source.index_of, only_in_storage(source)))
            continue
        listed = sorted(path.rglob("*")) if path.is_dir() else [path]
        if not (found := [p for p in listed if p.name.lower().endswith(_SUFFIXES)]):
            raise JobError(
                f"dedup.sources: {path} is no job, and no file or folder of files whose names end "
                f"in {', '.join(_SUFFIXES)}"
            )
        files += found
    return jobs, files


def _locate(folder: JobFolder, name: str) -> Path:
    if folder.path / name == folder.indexes:
        # Before the job's first crawl too.
        return folder.indexes.resolve()
    bases = (folder.path, folder.path.resolve().parent, Path())
    for base in bases if name.strip() else ():
        if (path := base / Path(name).expanduser()).exists():
            return path.resolve()
    raise JobError(
        f"dedup.sources: {name!r} is not in {folder.path}, beside it, or in the working directory"
    )


class _Stopped(Exception):
    pass


class Imports:
    """The originals of the imported files, in one database for all of a job's workers."""

    def __init__(self, folder: JobFolder, complain: Callable[[str], None]) -> None:
        self._path = folder.state / "imported.db"
        self._own_indexes = folder.indexes.resolve()
        self._complain = complain
        self._reader: sqlite3.Connection | None = None
        self._files: dict[int, Path] = {}
        #: The digest algorithms that the imported originals use.
        self.algorithms: set[str] = set()

    async def load(self, files: list[Path], is_wanted: Callable[[], bool]) -> None:
        """Imports the new and changed files. If `is_wanted` turns false, finished ones stay."""
        if not files:
            return
        advice = "Delete it: the next crawl imports dedup.sources again."
        database = Database(self._path, _SCHEMA, if_damaged=advice)
        with closing(database), suppress(_Stopped):
            for path in files:
                problems: list[str] = []
                found = _until_stopped(originals_in(path, problems.append), is_wanted)
                source = await database.transact(partial(_load, path, found, problems.append))
                self._files[source] = path
                # The index of a run in which nothing had changed has only revisits.
                if problems and path.parent != self._own_indexes:
                    self._complain(f"dedup.sources: {problems[0]}")
        self._reader = read_only(self._path)
        rows = self._reader.execute("SELECT source, name FROM algorithms")
        self.algorithms = {name for source, name in rows if source in self._files}

    def originals(self, digest: str) -> Iterator[Original]:
        rows = self._reader.execute(_FIND, (key_of(digest),)).fetchall() if self._reader else []
        for source, text in rows:
            original, path = read_original(text), self._files.get(source)
            if original.digest == digest and path and path.exists():
                yield original

    def close(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None


def _until_stopped(found: Iterator[Original], is_wanted: Callable[[], bool]) -> Iterator[Original]:
    for original in found:
        if not is_wanted():
            raise _Stopped
        yield original


def _load(
    path: Path, found: Iterator[Original], complain: Callable[[str], None], db: sqlite3.Connection
) -> int:
    """Imports a file unless it is unchanged, and returns its ID."""
    stat = path.stat()
    stamp = f"{stat.st_size} {stat.st_mtime_ns} {_VERSION}"
    known = db.execute("SELECT id, stamp FROM sources WHERE path = ?", (str(path),)).fetchone()
    if known and known[1] == stamp:
        return int(known[0])
    logger.log(
        logging.WARNING if stat.st_size > _SLOW_BYTES else logging.INFO,
        "Importing %s for deduplication. This is done once, before the crawl starts.",
        path,
    )
    if known:
        db.execute("DELETE FROM originals WHERE source = ?", known[:1])
        db.execute("DELETE FROM algorithms WHERE source = ?", known[:1])
    insert = "INSERT OR REPLACE INTO sources (path, stamp) VALUES (?, ?)"
    source = db.execute(insert, (str(path), stamp)).lastrowid or 0
    algorithms = set()

    def row(o: Original) -> tuple[str, int, str, str]:
        algorithms.add(o.digest.partition(":")[0])
        form = f"{o.status} {o.chunked:d} {o.encoding} {o.sha256[:8]}"
        return key_of(o.digest), source, form, as_json(o)

    if not db.executemany(_ADD, map(row, found)).rowcount:
        complain(f"{path} has no whole response to a GET, or lists none with its status and digest")
    db.executemany("INSERT INTO algorithms VALUES (?, ?)", [(source, a) for a in algorithms])
    return source
