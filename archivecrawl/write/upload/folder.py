"""A folder as the destination, such as one on a mounted file server."""

import errno
import os
import shutil
from hashlib import file_digest
from pathlib import Path
from typing import BinaryIO

from archivecrawl.job.state.files import atomic_write


class FolderDestination:
    """Verifies a copy by reading it back."""

    def __init__(self, url: str, *, may_create: bool) -> None:
        """A folder that has had copies is not created again: its file system may be unmounted."""
        self.url = url
        self._path = Path(url)
        self._may_create = may_create

    def put(self, local: Path) -> None:
        if self._may_create:
            self._path.mkdir(parents=True, exist_ok=True)
            self._may_create = False
        elif not self._path.is_dir():
            raise OSError(errno.ENOENT, "the folder is gone. Mount it, or make it again")
        with local.open("rb") as file, atomic_write(self._path / local.name) as copy:
            shutil.copyfileobj(file, copy)

    def sha256_of_copy(self, local: Path) -> str | None:
        try:
            copy = (self._path / local.name).open("rb")
        except FileNotFoundError:
            return None
        with copy:
            if hasattr(os, "posix_fadvise"):
                # What was just written would otherwise be read from memory, and not from the disk.
                os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return file_digest(copy, "sha256").hexdigest()

    def download(self, name: str, file: BinaryIO) -> None:
        with (self._path / name).open("rb") as copy:
            shutil.copyfileobj(copy, file)

    def remove(self, name: str) -> None:
        (self._path / name).unlink()
