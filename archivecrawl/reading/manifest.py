"""The SHA-256 of each finished WARC, in the form that `sha256sum -c` checks."""

import re
from hashlib import file_digest
from pathlib import Path

from archivecrawl.job.folder import JobFolder

_LINE = re.compile(r"^([0-9a-f]{64}) [ *]warcs/(.+)$", re.MULTILINE)


def manifest_path(folder: JobFolder) -> Path:
    return folder.path / "manifest-sha256.txt"


def manifest_line(warc: str, digest: str) -> str:
    return f"{digest}  warcs/{warc}\n"


def read_manifest(folder: JobFolder) -> dict[str, str]:
    """Digests by the WARC's name."""
    path = manifest_path(folder)
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    return {name: digest for digest, name in _LINE.findall(text)}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
