"""Writes WACZ 1.1.1, in one pass over each WARC and with none of them in memory."""

import json
import struct
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from msgspec.structs import replace

from archivecrawl import __version__
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.archive.captures import entries_in, read_record, read_warcinfo, warc_of
from archivecrawl.job.archive.metadata import job_metadata
from archivecrawl.job.archive.superseded import superseded
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.tools.package.contents import Contents
from archivecrawl.tools.package.wacz.description import description
from archivecrawl.tools.package.wacz.index import BlockIndex
from archivecrawl.tools.package.wacz.pages import PageList
from archivecrawl.tools.package.wacz.revisits import PayloadTable
from archivecrawl.tools.rewrite.warcs import mismatch

_INDEX = "index.cdx.gz"
_CHUNK = 1 << 20
_EXTENDED_TIMESTAMP = 0x5455


def write_wacz(contents: Contents, path: Path) -> int:
    """Returns how many pages its list has."""
    with atomic_write(path) as file, ZipFile(file, "w") as archive:
        return _fill(_Members(archive), contents)


class _Members:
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


def _fill(members: _Members, contents: Contents) -> int:
    folder, warcs = contents.job, contents.warcs
    for warc in warcs:
        digest = members.add(f"archive/{warc.name}", _chunks(warc))
        if contents.digests.get(warc.name, digest) != digest:
            raise mismatch(folder.warcs / warc.name)
    pages = _add_pages_and_index(members, contents)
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
        "resources": members.resources,
    }
    text = json.dumps({name: value for name, value in package.items() if value}, indent=2)
    digest = members.add("datapackage.json", [text.encode()], large=False)
    text = json.dumps({"path": "datapackage.json", "hash": f"sha256:{digest}"}, indent=2)
    members.add("datapackage-digest.json", [text.encode()], large=False)
    return pages


def _add_pages_and_index(members: _Members, contents: Contents) -> int:
    folder, indexes = contents.source, contents.indexes
    # The job's indexes lack `superseded` marks while it runs, and if an earlier version wrote them.
    left_out = {(entry.filename, entry.offset) for entry in superseded(folder, indexes)}

    def entries() -> Iterator[IndexEntry]:
        listed = (entry for entry in entries_in(indexes) if not entry.superseded)
        return (entry for entry in listed if (entry.filename, entry.offset) not in left_out)

    payloads = PayloadTable(entries())
    pages = PageList(folder, (e for e in entries() if e.filename not in contents.originals))
    members.add("pages/pages.jsonl", pages.lines())
    index = BlockIndex(_INDEX)
    timed = (_timed(folder, e) if payloads.is_ambiguous_original(e) else e for e in entries())
    members.add(f"indexes/{_INDEX}", index.blocks(timed))
    members.add("indexes/index.idx", index.summary, large=False)
    return pages.count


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
