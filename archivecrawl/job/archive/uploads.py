"""uploads.jsonl: the verified copies of a job's WARCs, and which WARCs are only in storage.

Lines are only ever added. A copy stands for its WARC while its SHA-256 is the manifest's.
"""

import os
import shlex
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted, listed
from archivecrawl.job.archive.manifest import manifest_version, read_manifest, worker_suffix
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import naming, sync_directory, version_of
from archivecrawl.job.state.layout import MAIN


class Upload(msgspec.Struct, frozen=True):
    """One verified copy of a WARC."""

    name: str
    sha256: str
    size: int
    #: `s3://bucket/prefix`, or a folder's absolute path.
    destination: str
    #: When it was verified, in UTC.
    time: str

    @property
    def url(self) -> str:
        return f"{self.destination}/{self.name}"


def destination_url(folder: JobFolder, to: str) -> str:
    """`upload.to` in one spelling. A relative path starts in the job's folder."""
    scheme, _, rest = to.partition("://")
    if scheme.lower() == "s3":
        return f"s3://{'/'.join(filter(None, rest.split('/')))}"
    path = unquote(rest) if scheme.lower() == "file" else to
    # Links are not followed, so that a file server which hangs holds up only the uploads.
    return os.path.normpath(folder.path.resolve() / os.path.expanduser(path))  # noqa: PTH111


def read_uploads(folder: JobFolder) -> list[Upload]:
    """Every copy that was made, also of a WARC that has been rewritten since."""
    uploads = []
    for path in _paths(folder):
        for line in path.read_bytes().splitlines():
            # A line that a crash tore stands for nothing, so its WARC is uploaded again.
            with suppress(msgspec.DecodeError, UnicodeError):
                uploads.append(msgspec.json.decode(line, type=Upload))
    return sorted(uploads, key=lambda upload: upload.time)


def record_upload(folder: JobFolder, upload: Upload, worker: str = MAIN) -> None:
    """Adds a line, durably. The caller holds the upload lock."""
    path = folder.path / f"uploads{worker_suffix(worker)}.jsonl"
    with naming(path), path.open("a+b") as file:
        is_torn = bool(end := file.tell()) and os.pread(file.fileno(), 1, end - 1) != b"\n"
        file.write(b"\n" * is_torn + msgspec.json.encode(upload) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    sync_directory(folder.path)


def upload_lock_file(folder: JobFolder) -> Path:
    """Held while one WARC is uploaded, removed or restored."""
    return folder.state / "upload.lock"


def current_copies(folder: JobFolder, destination: str = "") -> dict[str, Upload]:
    """By name, the latest copy of each WARC as it is now: in one destination, or in any."""
    if not (version := uploads_version(folder)):
        return {}
    return _current_copies(folder, destination, (version, manifest_version(folder)))


def uploads_version(folder: JobFolder) -> object:
    """A value that changes whenever a copy is recorded. It is false if none has been."""
    return version_of(_paths(folder))


def not_uploaded(folder: JobFolder, destination: str) -> list[str]:
    """The finished WARCs that are here, and that a destination lacks."""
    names = read_manifest(folder).keys() - current_copies(folder, destination).keys()
    return sorted(name for name in names if (folder.warcs / name).exists())


def backlog(folder: JobFolder, destination: str) -> str:
    """Tells the operator how many WARCs a destination lacks. Empty if it has them all."""
    if not (names := not_uploaded(folder, destination)):
        return ""
    return (
        f"{counted(len(names), 'WARC')} not uploaded to {destination}. "
        f"To catch up: archivecrawl upload {shlex.quote(str(folder.path))}"
    )


def only_in_storage(folder: JobFolder) -> dict[str, Upload]:
    """By name, the WARCs that have a verified copy and no local file."""
    copies = current_copies(folder)
    return {name: copies[name] for name in sorted(copies) if not (folder.warcs / name).exists()}


def stored_copy(warc: Path) -> Upload | None:
    """The copy of any job's WARC, given its path, if it is only in storage."""
    return None if warc.exists() else current_copies(JobFolder(warc.parent.parent)).get(warc.name)


def refuse_if_stored(warc: Path) -> None:
    """Raises JobError, with the place of its copy, if a WARC is only in storage."""
    if copy := stored_copy(warc):
        raise JobError(where_stored(JobFolder(warc.parent.parent), [copy]))


def require_local(folder: JobFolder, names: Collection[str] | None = None) -> None:
    """Raises JobError if any of these WARCs, or of all the job's, is only in storage."""
    copies = only_in_storage(folder).values()
    if stored := [copy for copy in copies if names is None or copy.name in names]:
        raise JobError(where_stored(folder, stored))


def where_stored(folder: JobFolder, copies: Collection[Upload]) -> str:
    """Tells the operator where WARCs are, and how to get them back."""
    count, is_one = counted(len(copies), "WARC"), len(copies) == 1
    command = ["archivecrawl", "upload", str(folder.path), "--restore"]
    command += [copy.name for copy in copies if is_one]
    return (
        f"{count} of {folder.name} {'is' if is_one else 'are'} only in storage: "
        f"{listed([copy.url for copy in copies])}. To bring {'it' if is_one else 'them'} back: "
        f"{shlex.join(command)}"
    )


def _paths(folder: JobFolder) -> list[Path]:
    return sorted(folder.path.glob("uploads*.jsonl"))


@lru_cache(maxsize=4)
def _current_copies(folder: JobFolder, destination: str, version: object) -> dict[str, Upload]:
    """`version` changes with the files. Deduplication asks several times a second."""
    manifest = read_manifest(folder)
    return {
        upload.name: upload
        for upload in read_uploads(folder)
        if manifest.get(upload.name) == upload.sha256 and destination in ("", upload.destination)
    }
