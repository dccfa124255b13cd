"""Knows when the job's disk has too little room to crawl on."""

import errno
import shutil
import time
from pathlib import Path

#: After a failed write, the least room to go on with; and how soon, as a quota does not show.
_LEAST_ROOM = 2_000_000
_COOL_OFF = 3


def is_disk_full(error: BaseException | None) -> bool:
    by_system = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return by_system or getattr(error, "sqlite_errorname", "") == "SQLITE_FULL"


class Disk:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._needed = 0
        self._not_before = 0.0

    @property
    def free(self) -> int:
        return shutil.disk_usage(self._path).free

    def write_failed(self) -> None:
        # What failed was cut off again. Unless more is free than that left, it would fail again.
        self._needed = self._needed or self.free + _LEAST_ROOM
        self._not_before = time.monotonic() + _COOL_OFF

    def has_room(self, min_free_space: int) -> bool:
        if time.monotonic() < self._not_before or self.free < max(min_free_space, self._needed):
            return False
        self._needed = 0
        return True
