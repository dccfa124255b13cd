"""Writes WACZ 1.1.1, in one pass over each WARC and with none of them in memory."""

import json
import struct
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from msgspec.structs import replace

from archivecrawl import __version__
from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.cdxj import IndexEntry, read_lines
from archivecrawl.common.warc.records import OPEN
from archivecrawl.job.archive.captures import read_record, warc_of
from archivecrawl.job.archive.manifest import read_manifest
from archivecrawl.job.archive.metadata import job_metadata
from archivecrawl.job.archive.superseded import superseded
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.tools.wacz.description import description
from archivecrawl.tools.wacz.index import BlockIndex
from archivecrawl.tools.wacz.pages import PageList
from archivecrawl.tools.wacz.revisits import PayloadTable, count_outside
from archivecrawl.tools.wacz.secrets import read_warcinfo, refuse_secrets

_INDEX = "index.cdx.gz"
_CHUNK = 1 << 20
_EXTENDED_TIMESTAMP = 0x5455


class Package(NamedTuple):
    """What `write_wacz` wrote."""

    warcs: int
    pages: int
    size: int
    #: What the package lacks, for the operator.
    warnings: list[str]


def write_wacz(folder: JobFolder, path: Path, *, include_secrets: bool = False) -> Package:
    """Packs the finished WARCs of every run. `path` appears only once it is whole."""
    warcs = sorted(folder.warcs.glob("*.warc.gz"))
    still_open = len(list(folder.warcs.glob(f"*{OPEN}")))
    advice = "Stop the crawl or, after a crash, run `archivecrawl recover`."
    if not warcs:
        raise JobError(f"{folder.path} has no finished WARC. {advice * bool(still_open)}".strip())
    indexes = [folder.index_of(warc.name) for warc in warcs]
    if missing := [index for index in indexes if not index.exists()]:
        raise JobError(f"{missing[0]} is missing. `archivecrawl recover` writes it again.")
    if not include_secrets:
        refuse_secrets(folder, warcs, _entries(indexes))
    try:
        with atomic_write(path) as file, ZipFile(file, "w") as archive:
            pages, outside = _fill(_Contents(archive), folder, warcs, indexes)
    except OSError as error:
        raise JobError(f"Cannot pack {folder.path} into {path}: {error.strerror}") from None
    warnings = []
    if still_open:
        warnings.append(f"WARCs left out because they are still open: {still_open}. {advice}")
    if gone := len(read_manifest(folder).keys() - {warc.name for warc in warcs}):
        warnings.append(
            f"WARCs left out because they are no longer in {folder.warcs}: {gone}. "
            "Revisits of their records will not replay from the package."
        )
    if outside:
        warnings.append(
            f"Revisits whose originals are not in the package: {outside:,}. They are in "
            "dedup.sources, or in the folder of another worker."
        )
    return Package(len(warcs), pages, path.stat().st_size, warnings)


class _Counts(NamedTuple):
    pages: int
    #: Revisits whose originals are not in the package.
    outside: int


class _Contents:
    def __init__(self, archive: ZipFile) -> None:
        self.resources: list[dict[str, Any]] = []
        self._archive = archive

    def add(self, path: str, chunks: Iterable[bytes], *, large: bool = True) -> str:
        """Returns its SHA-256."""
        now = int(time.time())
        info = ZipInfo(path, time.gmtime(now)[:6])
        # An extra field, here the time in UTC, makes ReplayWeb.page read the local header. If the
        # central directory has none, it overlooks the ZIP64 field that only the local header has.
        info.extra = struct.pack("<HHBI", _EXTENDED_TIMESTAMP, 5, 1, now)
        # Replay tools read WARCs and the index's blocks by their offsets in the ZIP.
        info.compress_type = ZIP_STORED if path.endswith(".gz") else ZIP_DEFLATED
        info.external_attr = 0o644 << 16
        digest, size = sha256(), 0
        with self._archive.open(info, "w", force_zip64=large) as member:
            for chunk in chunks:
                digest.update(chunk)
                size += member.write(chunk)
        name, label = path.rpartition("/")[2].lower(), f"sha256:{digest.hexdigest()}"
        self.resources.append({"name": name, "path": path, "hash": label, "bytes": size})
        return digest.hexdigest()


def _fill(
    contents: _Contents, folder: JobFolder, warcs: list[Path], indexes: list[Path]
) -> _Counts:
    manifest = read_manifest(folder)
    for warc in warcs:
        digest = contents.add(f"archive/{warc.name}", _chunks(warc))
        if manifest.get(warc.name, digest) != digest:
            raise JobError(
                f"{warc} does not match the manifest. "
                "`archivecrawl verify` says where it is damaged."
            )
    counts = _add_pages_and_index(contents, folder, warcs, indexes)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    package = {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": folder.name,
        "description": read_warcinfo(warcs[-1]).get("description"),
        **description(job_metadata(folder)),
        "created": now,
        "modified": now,
        "software": f"archivecrawl {__version__}",
        "resources": contents.resources,
    }
    text = json.dumps({name: value for name, value in package.items() if value}, indent=2)
    digest = contents.add("datapackage.json", [text.encode()], large=False)
    text = json.dumps({"path": "datapackage.json", "hash": f"sha256:{digest}"}, indent=2)
    contents.add("datapackage-digest.json", [text.encode()], large=False)
    return counts


def _add_pages_and_index(
    contents: _Contents, folder: JobFolder, warcs: list[Path], indexes: list[Path]
) -> _Counts:
    # The job's indexes lack `superseded` marks while it runs, and if an earlier version wrote them.
    left_out = {(entry.filename, entry.offset) for entry in superseded(folder, indexes)}

    def entries() -> Iterator[IndexEntry]:
        listed = (entry for entry in _entries(indexes) if not entry.superseded)
        return (entry for entry in listed if (entry.filename, entry.offset) not in left_out)

    payloads = PayloadTable(entries())
    pages = PageList(folder, entries())
    contents.add("pages/pages.jsonl", pages.lines())
    index = BlockIndex(_INDEX)
    timed = (_timed(folder, e) if payloads.is_ambiguous_original(e) else e for e in entries())
    contents.add(f"indexes/{_INDEX}", index.blocks(timed))
    contents.add("indexes/index.idx", index.summary, large=False)
    # A revisit names an index if its original was in storage at the time.
    files = {file.name for file in (*warcs, *indexes)}
    return _Counts(pages.count, count_outside(folder, entries(), files))


def _timed(folder: JobFolder, entry: IndexEntry) -> IndexEntry:
    """The entry with its time to the millisecond.

    For a revisit's original, ReplayWeb.page takes the URL's first capture that is no earlier than
    `WARC-Refers-To-Date`. With whole seconds in the index, that would be the next version.
    """
    record, _ = read_record(warc_of(folder, entry), int(entry.offset), 0)
    return replace(entry, timestamp="".join(filter(str.isdigit, record["WARC-Date"]))[:17])


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk


def _entries(paths: list[Path]) -> Iterator[IndexEntry]:
    for path in paths:
        for number, line in enumerate(read_lines([path]), start=1):
            try:
                yield IndexEntry.parse(line)
            except ValueError:
                raise JobError(
                    f"{path}, line {number}: this is not CDXJ. Delete the file, and "
                    "`archivecrawl recover` writes it again."
                ) from None
