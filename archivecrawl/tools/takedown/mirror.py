"""Deletes the files that the mirror writer made of erased captures."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.job.archive.captures import read_capture
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import all_runs
from archivecrawl.write.mirror import mirror_path


def erase_from_mirrors(folder: JobFolder, captures: Iterable[IndexEntry]) -> None:
    mirrors = [path for path in _directories(folder) if path.is_dir()]
    for capture in captures if mirrors else ():
        mime = capture.mime
        with suppress(JobError):  # its WARC may be in storage
            mime = read_capture(folder, capture, 0).exchange.mime if mime == REVISIT else mime
        for mirror in mirrors:
            (mirror / mirror_path(capture.url, mime)).unlink(missing_ok=True)


def _directories(folder: JobFolder) -> set[Path]:
    """The usual one, and those that any run's settings name."""
    tables = (table for run in all_runs(folder) for table in run.settings().get("processors", ()))
    mirrors = (table for table in tables if table.get("use", "").endswith(".MirrorWriter"))
    names = {table.get("options", {}).get("directory", "mirror") for table in mirrors}
    return {folder.path / Path(name).expanduser() for name in {"mirror", *names}}
