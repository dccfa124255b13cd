"""The files in `torn/`. Each is the start of a record that a crash cut short, and has no index."""

from contextlib import suppress
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.records import records_at
from archivecrawl.job.archive.takedowns import UrlSet
from archivecrawl.job.folder import JobFolder


def torn_copies(folder: JobFolder, urls: UrlSet) -> list[str]:
    """The files that are of these URLs, and those too damaged to tell."""
    files = _urls_by_file(folder).items()
    return [str(path.resolve()) for path, url in files if url is None or url in urls]


def erase_from_torn(folder: JobFolder, urls: UrlSet) -> None:
    """A file whose URL cannot be read stays, since it may be all that is left of another."""
    for path, url in _urls_by_file(folder).items():
        if url and url in urls:
            path.unlink()


def _urls_by_file(folder: JobFolder) -> dict[Path, str | None]:
    return {path: _url_in(path) for path in sorted(folder.torn.glob("*"))}


def _url_in(path: Path) -> str | None:
    with suppress(JobError), records_at(path, 0) as records:
        for record in records:
            return record.url
    return None
