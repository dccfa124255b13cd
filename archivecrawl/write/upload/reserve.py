"""Room that is kept back, since finishing a WARC and recording its copy need some to free more."""

import shutil
from contextlib import suppress
from pathlib import Path

from archivecrawl.job.folder import JobFolder

_MAX_BYTES = 16_000_000


def keep_reserve(folder: JobFolder) -> None:
    with suppress(OSError), _path(folder).open("ab") as file:
        wanted = min(_MAX_BYTES, shutil.disk_usage(folder.state).total // 16)
        file.write(bytes(max(wanted - file.tell(), 0)))


def release_reserve(folder: JobFolder) -> None:
    with suppress(OSError):
        _path(folder).unlink()


def _path(folder: JobFolder) -> Path:
    return folder.state / "reserve"
