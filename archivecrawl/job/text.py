"""Reads the files that operators write. What cannot be read becomes a JobError that names it."""

import io
from pathlib import Path
from typing import TextIO

import webencodings

from archivecrawl.common.errors import JobError

#: Room for ten million seeds.
MAX_SIZE = 500_000_000


def open_text(path: Path, limit: int = MAX_SIZE, advice: str = "") -> TextIO:
    return io.StringIO(decode(read_bytes(path, limit, advice), str(path)), newline=None)


def read_bytes(path: Path, limit: int = MAX_SIZE, advice: str = "") -> bytes:
    """A file's content. `advice` ends the message that refuses a file larger than `limit`."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size <= limit and len(content := file.read(limit + 1)) <= limit:
                return content
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from None
    raise JobError(f"{path}: larger than {limit // 10**6} MB. {advice}".rstrip())


def decode(content: bytes, source: str) -> str:
    """UTF-8, or the UTF-16 that a byte order mark announces."""
    try:
        text: str = webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding)
    else:
        if "\0" not in text:
            return text
        before = text.partition("\0")[0]
    line = 1 + max(before.count("\n"), before.count("\r"))
    raise JobError(
        f"{source}, line {line}: this is not UTF-8 text. "
        'Save it again as UTF-8, which Excel calls "CSV UTF-8".'
    )
