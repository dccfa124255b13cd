"""Uploads, verifies, removes and restores one WARC at a time, in a crawl or outside one."""

import errno
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.manifest import read_manifest, sha256_of
from archivecrawl.job.archive.takedowns import refuse_during_erase
from archivecrawl.job.archive.uploads import (
    Upload,
    not_uploaded,
    read_uploads,
    record_upload,
    upload_lock_file,
    uploads_version,
)
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.layout import MAIN
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.logs import log_time
from archivecrawl.write.upload.destinations import open_destination
from archivecrawl.write.upload.reserve import release_reserve


class Refused(JobError):
    """One WARC cannot be uploaded until the operator acts. The others can."""


class Transfers:
    """Brings a destination up to the manifest. It blocks, and a kill at any point loses nothing.

    OSError means that the destination, or the job's disk, is out of order.
    """

    def __init__(
        self, folder: JobFolder, to: str, warn: Callable[[str], None], worker: str = MAIN
    ) -> None:
        self.destination = open_destination(folder, to)
        self._folder, self._warn, self._worker = folder, warn, worker
        #: The recorded copies in the destination, by name and digest, as of `_version`.
        self._copies: dict[tuple[str, str], Upload] = {}
        self._version: object = None
        folder.state.mkdir(exist_ok=True)

    def waiting(self, *, remove: bool) -> list[str]:
        """The WARCs that are yet to be uploaded or, with `remove`, to be removed."""
        if not remove:
            return not_uploaded(self._folder, self.destination.url)
        local = {path.name for path in self._folder.warcs.glob("*.warc.gz")}
        return sorted(local & read_manifest(self._folder).keys()) if local else []

    def upload(self, name: str, *, remove: bool) -> Upload | None:
        """None if another process has seen to it. A copy is always verified before a removal."""
        local = self._folder.warcs / name
        with file_lock(upload_lock_file(self._folder)):
            # After a killed erase, the manifest may still have a rewritten WARC's old digest.
            refuse_during_erase(self._folder)
            self._read_copies()
            digest = read_manifest(self._folder).get(name, "")
            copy = self._copies.get((name, digest))
            if not (digest and local.exists()) or (copy and not remove):
                return None
            size = local.stat().st_size
            self._store(local, digest)
            if not copy:
                now = log_time(time.time())
                self._record(copy := Upload(name, digest, size, self.destination.url, now))
            if remove:
                local.unlink()
        return copy

    def _read_copies(self) -> None:
        """Reads uploads.jsonl only if another process has added to it, and not for each WARC."""
        if (version := uploads_version(self._folder)) != self._version:
            uploads, url = read_uploads(self._folder), self.destination.url
            self._copies = {(u.name, u.sha256): u for u in uploads if u.destination == url}
            self._version = version

    def _store(self, local: Path, digest: str) -> None:
        """Returns only if the destination has a copy with this digest."""
        destination, url = self.destination, f"{self.destination.url}/{local.name}"
        if _is_same_file(local, Path(url)):
            raise Refused(f"{url} is {local} itself, and no copy of it.")
        if (stored := destination.sha256_of_copy(local)) == digest:
            return
        _refuse_if_damaged(local, digest)
        if stored and (local.name, stored) not in self._copies:
            raise Refused(
                f"{local} was not uploaded: {url} is there already, with other content. Move that "
                "away, and run `archivecrawl upload`."
            )
        destination.put(local)
        if destination.sha256_of_copy(local) != digest:
            with suppress(OSError):
                destination.remove(local.name)
            raise OSError(f"the copy of {local.name} did not have its checksum")
        if stored:
            self._warn(f"Replaced {url}: the WARC has been rewritten since that copy was made.")

    def _record(self, copy: Upload) -> None:
        try:
            record_upload(self._folder, copy, self._worker)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            release_reserve(self._folder)
            record_upload(self._folder, copy, self._worker)
        self._copies[copy.name, copy.sha256] = copy
        self._version = uploads_version(self._folder)


def restore(folder: JobFolder, copy: Upload) -> None:
    """Brings back a WARC that is only in storage. Raises as `Transfers` does."""
    destination = open_destination(folder, copy.destination)
    for directory in (folder.state, folder.warcs):
        directory.mkdir(exist_ok=True)
    with file_lock(upload_lock_file(folder)), atomic_write(folder.warcs / copy.name) as file:
        destination.download(copy.name, file)
        file.flush()
        if sha256_of(Path(file.name)) != copy.sha256:
            raise Refused(f"{copy.url} was not restored: its SHA-256 is not the manifest's.")


def _is_same_file(local: Path, copy: Path) -> bool:
    """Whether a link or a mount shows the local file, whose removal would then leave nothing."""
    with suppress(OSError):
        return local.samefile(copy)
    return False


def _refuse_if_damaged(local: Path, digest: str) -> None:
    try:
        fault = "" if sha256_of(local) == digest else "its SHA-256 is not the manifest's"
    except OSError as error:
        fault = error.strerror or str(error)
    if fault:
        raise Refused(f"{local} was not uploaded: {fault}. Run `archivecrawl verify`.")


def cause_of(error: Exception) -> str:
    """Why a transfer failed, as a sentence's last words."""
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror or error}{place}".rstrip(".")
    return repr(error)
