"""The copies of a job's captures that have been handed on, and that no take-down reaches."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.archive.captures import captures_among
from archivecrawl.job.archive.packages import PACKAGE_DRAFT, read_packages
from archivecrawl.job.archive.takedowns import Takedowns, takedowns_of
from archivecrawl.job.archive.uploads import read_uploads
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import modified


def copies_of(folder: JobFolder, captures: Sequence[IndexEntry]) -> tuple[str, ...]:
    """The places that may hold any of the captures."""
    if not captures:
        return ()
    warcs = {each.filename for each in captures}
    uploaded = (upload.url for upload in read_uploads(folder) if upload.name in warcs)
    return tuple(dict.fromkeys([*uploaded, *_packaged(folder, captures)]))


def _packaged(folder: JobFolder, captures: Sequence[IndexEntry]) -> Iterator[str]:
    packages, events = read_packages(folder), takedowns_of(folder).events
    for package in packages:
        warcs, left_out = set(package.warcs), Takedowns(events[: package.takedown_events]).withheld
        if any(each.filename in warcs and each.url not in left_out for each in captures):
            yield package.path
    # Earlier releases did not record what the console packaged.
    recorded = {package.path for package in packages}
    found = (str(path.resolve()) for path in sorted(folder.path.glob("*.wacz")))
    yield from (path for path in found if path not in recorded)
    # A package that was killed leaves a hidden folder, until it is made again.
    for pattern in (f".*{PACKAGE_DRAFT}", f"bags/.*{PACKAGE_DRAFT}"):
        yield from (str(path.resolve()) for path in sorted(folder.path.glob(pattern)))


def files_with_withheld(folder: JobFolder) -> set[str]:
    """The names of the WARCs and WACZ files in a job's folder that hold what is taken down."""
    takedowns = takedowns_of(folder)
    if not takedowns.events:
        return set()
    names = {each.filename for each in captures_among(folder, takedowns.withheld)}
    if takedowns.withheld:
        # Without its index, nothing says what a WARC holds.
        warcs = (path.name for path in folder.warcs.glob("*.warc.gz"))
        names.update(name for name in warcs if not folder.index_of(name).exists())
    in_force = {event.target for event in takedowns.withheld.events}
    for event in takedowns.events:
        if event.action == "erase" or event.target in in_force:
            copies = (folder.path / Path(copy).name for copy in event.copies)
            names.update(c.name for c in copies if 0 < modified(c) <= event.when.timestamp())
    return names
