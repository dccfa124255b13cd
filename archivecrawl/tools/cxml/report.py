"""What became of each bean of a Heritrix job."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from archivecrawl.common.units import counted
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.cxml.spring.beans import Bean

_MAX_NAME_WIDTH = 34


class Outcome(StrEnum):
    """What became of a bean or of a property."""

    TRANSLATED = "translated"
    NOT_NEEDED = "not needed"
    NOT_TRANSLATED = "not translated"


class Finding(NamedTuple):
    """What the translation has to say of a bean or, if `name` is given, of one property."""

    bean: Bean
    name: str
    outcome: Outcome
    text: str
    #: Whether the crawl may be wider or harsher for it.
    blocks: bool = False


class Row(msgspec.Struct, frozen=True):
    """A line of the table. The rows of a bean's properties follow the bean's own."""

    bean: str
    bean_class: str
    #: Empty in the bean's own row.
    property: str
    outcome: Outcome
    detail: str
    #: Whether it is listed in `untranslated`, which keeps the job from starting.
    blocks: bool = False

    def __str__(self) -> str:
        name = f"{self.bean}.{self.property}" if self.property else self.bean
        return f"{name} ({self.bean_class}): {self.detail}"


class ImportReport(msgspec.Struct, frozen=True):
    """The table of every bean. It holds no password."""

    #: The name of the cxml file.
    source: str
    seed_count: int
    rows: list[Row]

    @property
    def blocking(self) -> list[Row]:
        """The job does not start while these are in `untranslated` in its job.toml."""
        return [row for row in self.rows if row.blocks]

    @property
    def summary(self) -> str:
        beans = Counter(row.outcome for row in self.rows if not row.property)
        counts = ", ".join(f"{beans[outcome]:,} {outcome}" for outcome in Outcome)
        lost = sum(row.outcome is Outcome.NOT_TRANSLATED for row in self.rows if row.property)
        return (
            f"{counted(beans.total(), 'bean')}: {counts}. Properties not translated: {lost:,}. "
            f"Seeds: {self.seed_count:,}."
        )

    def table(self, width: int = 120) -> str:
        return "\n".join(self._lines(width))

    def _lines(self, width: int) -> Iterator[str]:
        names = [f"  .{row.property}" if row.property else row.bean for row in self.rows]
        first = min(max(map(len, ["Bean", *names])), _MAX_NAME_WIDTH)
        second = len(Outcome.NOT_TRANSLATED) + 2
        indent = " " * (first + second + 4)
        yield f"{'Bean':{first}}  {'Outcome':{second}}  Details"
        for name, row in zip(names, self.rows, strict=True):
            if len(name) > first:
                yield name
                name = ""
            outcome = f"{row.outcome}{' !' * row.blocks}"
            detail = row.detail if row.property else f"{row.bean_class}: {row.detail}"
            room = max(width - len(indent), 40)
            lines = textwrap.wrap(detail, room, break_long_words=False, break_on_hyphens=False)
            yield f"{name:{first}}  {outcome:{second}}  " + f"\n{indent}".join(lines)


def report_file(folder: JobFolder) -> Path:
    return folder.path / "import-report.json"


def read_report(folder: JobFolder) -> ImportReport | None:
    """The report of the job's latest import; None if it has none that can be read."""
    try:
        return msgspec.json.decode(report_file(folder).read_bytes(), type=ImportReport)
    except (OSError, msgspec.DecodeError):
        return None
