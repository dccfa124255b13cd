"""Workers' ledgers, read from outside while they may be written."""

import sqlite3
from pathlib import Path

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.database import connect
from archivecrawl.job.state.layout import worker_directories


def ledger_paths(folder: JobFolder) -> list[Path]:
    paths = (directory / "ledger.db" for directory in worker_directories(folder))
    return [path for path in paths if path.exists()]


def read_only(path: Path) -> sqlite3.Connection:
    return connect(path, "ro")
