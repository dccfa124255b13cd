"""The record of the packages made from a job, by which a take-down names the copies handed on."""

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import append_line

#: Ends the name of the hidden folder, beside a package, in which that is made.
PACKAGE_DRAFT = ".parts.draft"


class PackageRecord(msgspec.Struct):
    """A line of packages.jsonl."""

    time: str
    path: str
    #: The job's WARCs that it has captures from.
    warcs: list[str]
    #: How many events the audit log had, which tells what was withheld from it.
    takedown_events: int


def record_package(folder: JobFolder, record: PackageRecord) -> None:
    append_line(folder.packages_file, msgspec.json.encode(record))


def read_packages(folder: JobFolder) -> list[PackageRecord]:
    """The oldest first."""
    path = folder.packages_file
    try:
        return msgspec.json.Decoder(PackageRecord).decode_lines(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise JobError(f"{path} is damaged ({error}). Mend it, or move it away.") from None
