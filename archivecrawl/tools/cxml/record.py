"""What a job's latest import read and wrote, so that a build can tell what has changed since."""

import hashlib
from pathlib import Path

import msgspec

from archivecrawl.job.folder import JobFolder

#: Not in `state/`, since a copy of the job needs it too.
RECORD = ".last-import.json"


class ImportRecord(msgspec.Struct, frozen=True):
    """Files are given by their digests, under their paths from the job's folder."""

    cxml: str = ""
    #: The files that the cxml file names, missing ones too.
    named: dict[str, str] = {}
    #: The translation, even of a file that was left as the operator had edited it.
    translated: dict[str, str] = {}
    #: `crawlController.pauseAtStart`, which only a launch by Heritrix's API heeds.
    pauses_at_start: bool = True

    def is_current(self, cxml: Path) -> bool:
        """Whether the import would read the same again."""
        sources = {cxml.name: self.cxml} | self.named
        return all(file_digest(cxml.parent / name) == known for name, known in sources.items())


def read_record(folder: JobFolder) -> ImportRecord:
    """An empty record for a job that was never imported."""
    try:
        return msgspec.json.decode((folder.path / RECORD).read_bytes(), type=ImportRecord)
    except (OSError, msgspec.DecodeError):
        return ImportRecord()


def digest(content: bytes) -> str:
    """Empty for no content."""
    return hashlib.sha256(content).hexdigest() if content else ""


def file_digest(path: Path) -> str:
    """Empty for a file that is missing, unreadable or empty."""
    try:
        return digest(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return ""
