"""The SHA-256 of each finished WARC, in the form that `sha256sum -c` checks."""

import re
from collections.abc import Mapping
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write, version_of
from archivecrawl.job.state.layout import MAIN
from archivecrawl.job.state.lock import file_lock

_STEM = "manifest-sha256"
_LINE = re.compile(r"^([0-9a-f]{64}) [ *]warcs/(.+)$", re.MULTILINE)


def worker_suffix(worker: str) -> str:
    """Redis workers have a file each, as their folders may be copied over each other."""
    # Only a Redis worker's name has a hyphen, after the machine's name.
    return f".{worker}" if "-" in worker else ""


def manifest_path(folder: JobFolder, worker: str = MAIN) -> Path:
    return folder.path / f"{_STEM}{worker_suffix(worker)}.txt"


def manifest_paths(folder: JobFolder) -> list[Path]:
    return sorted(folder.path.glob(f"{_STEM}*.txt"))


def manifest_version(folder: JobFolder) -> object:
    """A value that changes whenever the manifest does, and is quick to get."""
    return version_of(manifest_paths(folder))


def read_manifest(folder: JobFolder) -> Mapping[str, str]:
    """Digests by the WARC's name, from every worker's manifest."""
    paths = tuple(manifest_paths(folder))
    return _read(paths, version_of(paths))


@lru_cache(maxsize=4)
def _read(paths: tuple[Path, ...], version: object) -> Mapping[str, str]:
    """`version` changes with the files. Uploads and erases ask once for each WARC."""
    texts = (path.read_text(encoding="utf-8-sig", errors="replace") for path in paths)
    return {name: digest for text in texts for digest, name in _LINE.findall(text)}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def add_to_manifest(folder: JobFolder, warc: str, digest: str = "", worker: str = MAIN) -> None:
    """Blocks. The file is read if its digest is not given. A digest once entered stays."""
    if warc in read_manifest(folder):
        return
    line = f"{digest or sha256_of(folder.warcs / warc)}  warcs/{warc}\n".encode()
    with file_lock(folder.state / "manifest.lock"):
        path = manifest_path(folder, worker)
        earlier = path.read_bytes().rstrip(b"\r\n") if path.exists() else b""
        with atomic_write(path) as file:
            file.write(earlier + b"\n" + line if earlier else line)


def replace_in_manifest(folder: JobFolder, digests: Mapping[str, str]) -> None:
    """Enters new digests, by name, for WARCs that an erase has rewritten."""

    def line(found: re.Match[str]) -> str:
        return found[0].replace(found[1], digests.get(found[2], found[1]), 1)

    with file_lock(folder.state / "manifest.lock"):
        for path in manifest_paths(folder):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            with atomic_write(path) as file:
                file.write(_LINE.sub(line, text).encode())
