"""Checks and saves a job's job.toml, for the Settings page and for both APIs."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from archivecrawl.common.errors import BadSettings, JobError
from archivecrawl.job.config.check import check
from archivecrawl.job.config.layers import Layer, layer_from_toml
from archivecrawl.job.config.profiles import load_profile
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.console.documents import read_text, with_values, write_text
from archivecrawl.tools.console.hidden_urls import reveal_urls
from archivecrawl.tools.start_check import needs_check, start_problems


def config_problems(folder: JobFolder, text: str, *, even_so: bool = False) -> str:
    """Why a crawl could not start with the text. Raises JobError if it could not even read it.

    With `even_so` the text is only read, as for a job that will be started somewhere else.
    """
    after = layer_from_toml(text, "job.toml")
    load_profile(after.get("profile", "default"), folder.profiles)
    before: Layer = {}
    with suppress(JobError):
        before = layer_from_toml(read_text(folder.config_file), "job.toml")
    return start_problems(folder, text) if not even_so and needs_check(before, after) else ""


def save_config(folder: JobFolder, text: str, *, even_so: bool = False) -> None:
    with suppress(JobError):
        text = reveal_urls(text, read_text(folder.config_file))
    if problems := config_problems(folder, text, even_so=even_so):
        message = f"Nothing was saved, as the job could not start:\n{problems}"
        raise JobError(message, code="cannot_start")
    write_text(folder.config_file, text)


def with_tables(text: str, tables: Mapping[str, Any]) -> str:
    """TOML with tables from JSON merged into it, as by RFC 7396: a null removes its key."""
    try:
        merged = with_values(text, dict(_leaves(tables)))
        problems = check(tomllib.loads(merged))[1]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadSettings(f"These settings cannot be written as TOML: {error}") from None
    if problems:
        raise BadSettings("\n".join(f"{problem.key}: {problem.cause}" for problem in problems))
    return merged


def _leaves(table: Mapping[str, Any], *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, *path, name)
        elif isinstance(value, list) and _has_null(value):
            raise BadSettings(f"{'.'.join((*path, name))}: a list cannot hold a null")
        else:
            yield (*path, name), value


def _has_null(value: Any) -> bool:
    if isinstance(value, dict):
        return _has_null(list(value.values()))
    return any(map(_has_null, value)) if isinstance(value, list) else value is None
