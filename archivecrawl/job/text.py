"""Reads the text files that operators write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from archivecrawl.errors import JobError


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Opens a UTF-8 file. A failure to read it, now or later, becomes a JobError that names it."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise JobError(
            f"{path}{_bad_line(path)}: this is not UTF-8 text. Save it again as UTF-8."
        ) from None
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from None


def _bad_line(path: Path) -> str:
    """A pipe cannot be read again."""
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace") as file:
            for number, line in enumerate(file, start=1):
                if "\ufffd" in line:
                    return f", line {number}"
    return ""
