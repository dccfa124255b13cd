"""Knows when one of the job's disks has too little room to crawl on, and which."""

import errno
import math
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from archivecrawl.job.job import Job

#: After a failed write, the least room to go on with, and the seconds that must pass first.
_MIN_FREE_BYTES = 2_000_000
_COOL_OFF_SECONDS = 3
#: The longest wait before a write is tried again on a disk that has gained no room.
_MAX_WAIT_SECONDS = 3600
#: A write that fails this many seconds after the crawl went on is a new trouble, not the old one.
_NEW_TROUBLE_SECONDS = 600


def is_disk_full(error: BaseException | None) -> bool:
    by_system = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    by_sqlite = getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
    return by_system or by_sqlite


class Disk(NamedTuple):
    """One file system's size and free space."""

    #: The outermost of the job's folders that is on it.
    folder: Path
    device: int
    size: int
    free: int

    def __str__(self) -> str:
        return f"{self.free // 10**6} MB free for {self.folder}"


class Disks:
    """The disks that a job writes to. Any of its folders may be a mount point or a link."""

    def __init__(self, folders: Sequence[Path], unnamed: Path) -> None:
        """The job's folder is first. An error that names no file is taken to concern `unnamed`."""
        self._folders = folders
        self._unnamed = unnamed
        #: The disks on which a write has failed, by device, each with the room that it then had.
        self._failed: dict[int, int] = {}
        self._not_before = self._retry_at = 0.0
        self._went_on = -math.inf
        self._wait = 0

    def write_failed(self, error: Exception) -> None:
        now = time.monotonic()
        if not self._failed:
            is_again = now < self._went_on + _NEW_TROUBLE_SECONDS
            self._wait = min(self._wait * 2, _MAX_WAIT_SECONDS) if is_again else _COOL_OFF_SECONDS
            self._retry_at = now + self._wait
        self._not_before = now + _COOL_OFF_SECONDS
        path = Path(getattr(error, "filename", None) or self._unnamed).absolute()
        disk = next(_measured([path, *path.parents]))
        self._failed.setdefault(disk.device, disk.free)

    def lacking_room(self, job: Job, coming: int) -> Disk | None:
        """The disk that the crawl must wait for, once `coming` more bytes are written."""
        min_free_space = job.config.limits.min_free_space
        # The default would leave no room on a disk that is small because WARCs only pass through.
        is_default = "min_free_space" not in job.settings.get("limits", {})
        for number, disk in enumerate(_measured(self._folders)):
            # A small disk for logs or indexes could never have the minimum.
            is_small = number > 0 and disk.size <= min_free_space
            least = disk.size // 10 if is_small else min_free_space
            if is_default and job.config.upload.frees_disk:
                least = min(least, disk.size // 4)
            if disk.free - (0 if is_small else coming) < least or (
                disk.device in self._failed and not self._may_retry(disk)
            ):
                return disk
        if self._failed:
            self._failed.clear()
            self._went_on = time.monotonic()
        return None

    def now(self, disk: Disk) -> Disk:
        """The same disk, measured again."""
        return next(_measured([disk.folder]), disk)

    def _may_retry(self, disk: Disk) -> bool:
        """Whether to go on after a failed write, which fails again unless the disk gained room.

        A raised quota does not show as room, nor does room that came just before it was measured.
        So the write is also retried at growing intervals, which spares the site from sending it
        over and over.
        """
        now = time.monotonic()
        has_gained = disk.free >= self._failed[disk.device] + min(_MIN_FREE_BYTES, disk.size // 10)
        is_due = now >= self._retry_at and disk.free >= min(_MIN_FREE_BYTES, disk.size // 2)
        return now >= self._not_before and (has_gained or is_due)


def _measured(folders: Sequence[Path]) -> Iterator[Disk]:
    """Each disk once. Folders that do not exist are passed over."""
    seen = set()
    for folder in folders:
        with suppress(OSError):
            if (device := folder.stat().st_dev) not in seen:
                seen.add(device)
                usage = shutil.disk_usage(folder)
                yield Disk(folder, device, usage.total, usage.free)
