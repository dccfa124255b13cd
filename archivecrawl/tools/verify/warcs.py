"""Checks WARC and ARC files, whichever tool wrote them."""

from collections.abc import Callable
from pathlib import Path

from archivecrawl.common.warc.blocks import read_metadata
from archivecrawl.common.warc.members import Torn
from archivecrawl.common.warc.records import CAPTURE_TYPES, Damage, Record, scan
from archivecrawl.tools.verify.catalog import Catalog
from archivecrawl.tools.verify.records import RecordCheck

_SHARED_MEMBER = (
    "several records are compressed as one, which replay tools cannot read. "
    "`warcio recompress` mends that"
)


class Verification:
    """Problems are reported as they are found, each with its file and its place."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self.catalog = Catalog()
        self.records = 0
        self.problems = 0
        self.names: list[str] = []
        #: What is no damage, but could not be checked or is worth knowing: how many of each.
        self.notes: dict[str, int] = {}
        self._report = report
        self._growing: set[str] = set()

    def problem(self, place: object, cause: str) -> None:
        self.problems += 1
        self._report(f"{place}: {cause}")

    def note(self, what: str) -> None:
        self.notes[what] = self.notes.get(what, 0) + 1

    def check_warc(self, path: Path, *, growing: bool = False) -> None:
        """A file that is `growing` may end in half a record."""
        self.names.append(path.name)
        if growing:
            self._growing.add(str(path))
        before = self.records + self.problems
        is_seekable = True
        for item in scan(path, _inspect):
            if not isinstance(item, Damage):
                if is_seekable and item[0].shares_member:
                    is_seekable = False
                    self.problem(f"{path}, offset {item[0].offset}", _SHARED_MEMBER)
                self._check_record(path, item[0], *item[1])
            elif not (growing and item.cause == str(Torn())):
                self.problem(f"{path}, offset {item.offset}", item.cause)
        if before == self.records + self.problems and not growing:
            self.problem(f"{path}, offset 0", "the file has no record")

    def check_revisits(self) -> None:
        """Last, as an original may be in any of the files."""
        names = set(self.names)
        for revisit in self.catalog.select("is_revisit"):
            place = f"{revisit['file']}, offset {revisit['offset']}"
            digests = self.catalog.original_digests(revisit)
            # Other tools give a 304's revisit no digest, or that of its empty body.
            is_bound = revisit["profile"].endswith("digest") or revisit["to_id"]
            is_outside = revisit["to_file"] and revisit["to_file"] not in names
            if is_outside and revisit["digests"] not in digests:
                self.note("Revisits of originals in other archives or folders, not checked")
            elif digests:
                if is_bound and revisit["digests"]:
                    self._compare_digests(place, revisit["url"], revisit["digests"], digests)
            elif revisit["file"] not in self._growing:
                self.problem(place, f"the original of {revisit['url']} is in none of these WARCs")

    def _compare_digests(self, place: str, url: str, digest: str, originals: set[str]) -> None:
        if digest.partition(":")[0] not in {each.partition(":")[0] for each in originals}:
            self.note("Revisits whose digest is of another kind than the original's, not compared")
        elif digest not in originals:
            self.problem(place, f"the original of {url} has another digest")

    def _check_record(self, path: Path, record: Record, check: RecordCheck, outside: str) -> None:
        self.records += 1
        for fault in check.faults():
            self.problem(f"{path}, offset {record.offset}", fault)
        if check.has_unknown_digest:
            self.note("Records with a digest of an unknown kind, which was not checked")
        if record.has_odd_end:
            self.note("Records that do not end in two line breaks, which replay tools accept")
        if record.type in CAPTURE_TYPES:
            self.catalog.add(path, record, check.payload_digests)
        elif outside:
            self.catalog.note_outside(record["WARC-Concurrent-To"], outside)


def _inspect(record: Record) -> tuple[RecordCheck, str]:
    check = RecordCheck(record)
    return check, read_metadata(record).get("originalFile", "") if record.type == "metadata" else ""
