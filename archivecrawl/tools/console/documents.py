"""Reads and rewrites the operator's files, keeping their comments and layout."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from archivecrawl.common.errors import BadSettings, JobError
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.text import open_text
from archivecrawl.tools.console.hidden_urls import hide_urls
from archivecrawl.tools.console.toml_lists import has_comments, rewritten

#: Values for keys of job.toml, by their paths.
Values = Mapping[tuple[str, ...], Any]

_LINES_SHOWN = 10
_UNUSABLE = "job.toml has a mistake that must be put right first: {}"


def read_text(path: Path) -> str:
    """Empty if there is no such file."""
    if path.is_symlink() and not path.resolve().is_relative_to(path.parent.parent):
        raise JobError(f"{path} is a link that leads out of the jobs folder.")
    if not path.exists():
        return ""
    with open_text(path) as file:
        return file.read()


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        if path.exists():
            Path(file.name).chmod(path.stat().st_mode)  # it may be private, for a password's sake
        file.write(content)


def version(text: str) -> str:
    """Sent with a form, to tell whether the file is still as the form showed it."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class ChangedElsewhere(JobError):
    """A file is no longer as its editor showed it."""


def check_version(path: Path, shown: str, edited: str) -> None:
    if version(text := read_text(path)) == shown:
        return
    own, lines = set(hide_urls(edited).splitlines()), hide_urls(text).splitlines()
    lost = [line[:200] for line in lines if line.strip() and line not in own]
    message = (
        f"{path.name} was changed elsewhere while you were editing. Save again to overwrite it"
    )
    if not lost:
        raise ChangedElsewhere(f"{message}.")
    more = ["…"] * (len(lost) > _LINES_SHOWN)
    raise ChangedElsewhere(
        "\n".join([f"{message}, with these lines:", *lost[:_LINES_SHOWN], *more])
    )


def version_to_send(text: str, sent: str, refusal: Exception | None) -> str:
    """A refused editor keeps its version until the operator has been told of a newer one."""
    return sent if refusal and not isinstance(refusal, ChangedElsewhere) else version(text)


def parsed(text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise BadSettings(_UNUSABLE.format(error)) from None


def written_value(table: Any, path: tuple[str, ...]) -> Any:
    """A key's value as the operator wrote it, or None."""
    for step in path:
        table = table.get(_as_written(table, step)) if isinstance(table, Mapping) else None
    return table


def with_values(text: str, values: Values) -> str:
    """TOML with some keys set, and those whose value is None removed."""
    document = parsed(text)
    try:
        for (*sections, name), value in values.items():
            if value is None and written_value(document, (*sections, name)) is None:
                continue
            table: Any = document
            for section in sections:
                table = table.setdefault(_as_written(table, section), tomlkit.table())
            _set(table, _as_written(table, name), value)
    except (TOMLKitError, TypeError, AttributeError) as error:
        raise BadSettings(_UNUSABLE.format(error)) from None
    return tomlkit.dumps(document)


def _set(table: Any, key: str, value: Any) -> None:
    written = table.get(key)
    if isinstance(written, Array) and has_comments(written):
        table[key] = rewritten(written, value or ())
    elif value is None:
        del table[key]
    else:
        table[key] = value


def _as_written(table: Mapping[str, Any], name: str) -> str:
    return next((key for key in table if key.lower().replace("-", "_") == name), name)
