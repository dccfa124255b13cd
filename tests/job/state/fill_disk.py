"""Runs `archivecrawl`, and fails each place that writes once, as a full disk would.

It does so only while the file `full` exists, and lists the places in `failed.txt`.
"""

import errno
import os
import sqlite3
import stat
import traceback
from pathlib import Path

from archivecrawl.crawl import disk
from archivecrawl.job.state.database import Database
from archivecrawl.runtime import checkpoints
from archivecrawl.tools.cli import main

failed = set()


def place():
    frames = (frame for frame in traceback.extract_stack() if "/archivecrawl/" in frame.filename)
    return " ".join(f"{frame.name}:{frame.lineno}" for frame in frames)


def fails_now(where):
    if where in failed or not Path("full").exists():
        return False
    failed.add(where)
    with Path("failed.txt").open("a") as file:
        print(where, file=file)
    return True


def break_call(name, is_concerned=lambda *arguments: True):
    real = getattr(os, name)

    def call(*arguments):
        if is_concerned(*arguments) and fails_now(f"{name} {place()}"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments)

    setattr(os, name, call)


def break_transactions():
    """Each does its work, and then cannot commit."""

    def broken(work, where):
        def attempt(db):
            result = work(db)
            if fails_now(where):
                error = sqlite3.OperationalError("database or disk is full")
                error.sqlite_errorname = "SQLITE_FULL"
                raise error
            return result

        return attempt

    transact, query = Database.transact, Database.query

    def broken_query(self, statement, *values):
        self._thread.submit(self._transaction, broken(lambda db: None, place())).result()
        return query(self, statement, *values)

    Database.transact = lambda self, work: transact(self, broken(work, place()))
    Database.query = broken_query


def is_not_appended_to(descriptor):
    """A failed fsync of a WARC or a log ends the crawl, since its data may have been dropped."""
    name = Path(f"/proc/self/fd/{descriptor}").readlink().name
    return stat.S_ISDIR(os.fstat(descriptor).st_mode) or name.endswith(".draft")


if __name__ == "__main__":
    disk._COOL_OFF_SECONDS = disk._MAX_WAIT_SECONDS = checkpoints.INTERVAL = 0.02
    for name in ("pwrite", "rename", "replace"):
        break_call(name)
    break_call("fsync", is_not_appended_to)
    break_transactions()
    main()
