"""Reads the cells of an Excel or OpenDocument workbook, within limits of size."""

import io
import json
import re
import subprocess
import sys
from functools import lru_cache
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from archivecrawl.common.errors import JobError
from archivecrawl.common.processes import child_environment
from archivecrawl.job.seeds import workbook_reader

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAX_SIZE = 10_000_000
_MAX_UNPACKED = 100_000_000
_MAX_SECONDS = 60
_ADVICE = 'Save the sheet of seeds as "CSV UTF-8".'


class Sheet(NamedTuple):
    """One worksheet. Its rows begin at the cell A1, and are all of one length."""

    name: str
    is_hidden: bool
    rows: list[list[str]]


def is_workbook(content: bytes) -> bool:
    """Goes by the content, since programs export text as `.xls` and people rename workbooks."""
    return content.startswith((_ZIP, _COMPOUND_FILE))


# A crawl's start goes through its seeds several times.
@lru_cache(maxsize=1)
def read_sheets(content: bytes, source: str) -> list[Sheet]:
    try:
        _check_size(content)
        return [Sheet(*sheet) for sheet in json.loads(_run_reader(content))]
    except (BadZipFile, NotImplementedError):
        cause = "not a workbook that can be read (it is damaged)"
    except subprocess.TimeoutExpired:
        cause = f"the workbook could not be read in {_MAX_SECONDS} seconds"
    except ValueError as error:
        cause = str(error)
    raise JobError(f"{source}: {cause}. {_ADVICE}")


def _check_size(content: bytes) -> None:
    if len(content) > _MAX_SIZE:
        raise ValueError(f"the workbook is larger than {_MAX_SIZE // 10**6} MB")
    members = ZipFile(io.BytesIO(content)).infolist() if content.startswith(_ZIP) else []
    if sum(member.file_size for member in members) > _MAX_UNPACKED:
        raise ValueError(f"the workbook is larger than {_MAX_UNPACKED // 10**6} MB unpacked")


def _run_reader(content: bytes) -> bytes:
    reader = subprocess.run(
        [sys.executable, "-P", "-m", workbook_reader.__name__],
        input=content,
        capture_output=True,
        timeout=_MAX_SECONDS,
        env=child_environment(),
    )
    if not reader.returncode:
        return reader.stdout
    said = reader.stderr.decode(errors="replace").strip()
    if re.search("MemoryError|memory allocation|Cell limit", said):
        most = workbook_reader.MAX_CELLS // 10**6
        raise ValueError(f"the workbook spans more than {most} million cells, empty ones included")
    cause = said.rpartition("\n")[2].partition(": ")[2][:200]
    raise ValueError(f"not a workbook that can be read ({cause or 'it is damaged'})")
