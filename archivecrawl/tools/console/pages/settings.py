"""A job's job.toml: as a form, and as text."""

import json
import tomllib
from contextlib import suppress
from itertools import groupby
from typing import Any

import msgspec
from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import listed
from archivecrawl.job.config.keys import hints
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.profiles import load_profile, profile_names
from archivecrawl.job.state.amendments import changed_settings
from archivecrawl.job.state.runs import latest_run
from archivecrawl.tools.console.documents import (
    check_version,
    read_text,
    version_to_send,
    with_values,
    write_text,
    written_value,
)
from archivecrawl.tools.console.forms import (
    LABELS,
    Field,
    described,
    fields_for,
    fill_in,
    form_keys,
    require_valid,
)
from archivecrawl.tools.console.hidden_urls import hide_urls, reveal_urls
from archivecrawl.tools.console.job_config import config_problems
from archivecrawl.tools.console.refusals import FieldError, about
from archivecrawl.tools.console.request import PageRequest, Routes

routes = Routes()

_SAVED = "Saved. It holds from the next time the job is started or resumed."


class CannotStart(FieldError):
    """The settings are well formed, but a crawl could not start with them here and now."""


class _Form:
    """The fields for a job.toml, with the operator's changes.

    Only what differs from the page as it was shown counts as a change, so that a save keeps
    whatever has been changed elsewhere since.
    """

    def __init__(self, request: PageRequest, text: str) -> None:
        self.profile, self.fields = _read(request, text)
        #: The fields that are not empty in the file now.
        self.shown = {field.key.name: field.text for field in self.fields if field.text}
        self.shown["profile"] = self.profile
        before = self.shown
        with suppress(msgspec.DecodeError):
            before = msgspec.json.decode(request.text("shown"), type=dict[str, str])
        edited = [
            field
            for field in self.fields
            if field.differs(
                was := before.get(field.key.name, ""), request.typed(field.key.name, was)
            )
        ]
        self.changes: dict[tuple[str, ...], Any] = fill_in(edited, request.fields)
        for field in edited:
            now = self.shown.get(field.key.name, "")
            if field.key.path in self.changes and now != before.get(field.key.name, ""):
                conflict = f"This was changed elsewhere, to {now or 'nothing'}."
                field.error = f"{field.error} {conflict} Save again to overwrite that.".strip()
        if request.text("profile") not in ("", before.get("profile")):
            self.profile = self.changes["profile",] = request.text("profile")


@routes.get("/jobs/{job}/settings")
def show_form(request: PageRequest) -> web.Response:
    folder = request.job.folder
    try:
        form = _Form(request, read_text(folder.config_file))
    except JobError:
        if not request.refusal:
            return show_editor(request)
        form = _Form(request, "")  # the file has been spoilt meanwhile, as the refusal says
    for field in form.fields:
        field.error = field.error or request.errors.get(field.key.name, "")
    return request.render(
        "job/settings.html",
        profile=form.profile,
        profiles=profile_names(folder.profiles),
        common=_by_table([field for field in form.fields if field.key.name in LABELS]),
        others=_by_table([field for field in form.fields if field.key.name not in LABELS]),
        shown=json.dumps(form.shown),
        cannot_start=isinstance(request.refusal, CannotStart),
    )


@routes.post("/jobs/{job}/settings", form_page=show_form)
def save_form(request: PageRequest) -> web.Response:
    path = request.job.folder.config_file
    form = _Form(request, read_text(path))
    require_valid(form.fields)
    if problems := _problems(request, with_values(read_text(path), form.changes)):
        errors = dict(line.partition(": ")[::2] for line in problems.split("\n"))
        raise CannotStart(errors, f"Nothing was saved, as the job could not start:\n{problems}")
    # The file is read again, since the check takes a second.
    write_text(path, text := with_values(read_text(path), form.changes))
    notice = [_SAVED, *described(form.fields, form.changes), *_warnings(request, text)]
    return request.go_to_job("settings", "\n".join(notice))


@routes.get("/jobs/{job}/settings/text")
def show_editor(request: PageRequest) -> web.Response:
    text, error = read_text(request.job.folder.config_file), request.errors.get("text", "")
    if not request.refusal:
        try:
            _read(request, text)
        except JobError as mistake:
            error = str(mistake)
    return request.render(
        "job/editor.html",
        text=hide_urls(text),
        version=version_to_send(text, request.text("version"), request.refusal),
        error=error,
        cannot_start=isinstance(request.refusal, CannotStart),
    )


@routes.post("/jobs/{job}/settings/text", form_page=show_editor)
def save_text(request: PageRequest) -> web.Response:
    path = request.job.folder.config_file
    text = reveal_urls(request.text("text"), read_text(path))
    with about("text"):
        problems = _problems(request, text)
    if problems:
        raise CannotStart({"text": problems}, "Nothing was saved, as the job could not start.")
    check_version(path, request.text("version"), text)
    write_text(path, text)
    return request.go_to_job("settings/text", "\n".join([_SAVED, *_warnings(request, text)]))


def _read(request: PageRequest, text: str) -> tuple[str, list[Field]]:
    """Raises whatever would keep a crawl from reading the text."""
    profile = layer_from_toml(text, "job.toml").get("profile", "default")
    below = load_profile(profile, request.job.folder.profiles)
    return profile, fields_for(form_keys(), tomllib.loads(text), below)


def _problems(request: PageRequest, text: str) -> str:
    return config_problems(request.job.folder, text, even_so=bool(request.text("even_so")))


def _warnings(request: PageRequest, text: str) -> list[str]:
    """Where the saved settings will do less than they seem to."""
    run, lines = latest_run(request.job.folder), []
    amended = changed_settings(run) if run and run.has_queue else {}
    for field in _read(request, text)[1]:
        if field.dropped:
            dropped = listed(field.dropped)
            lines.append(
                f"{field.label} replaces the profile's list. These do not apply: {dropped}"
            )
        if (value := written_value(amended, field.key.path)) is not None:
            lines.append(f"{field.label} stays {value} in the latest run, as set under Frontier.")
    return lines


def _by_table(fields: list[Field]) -> list[tuple[str, str, list[Field]]]:
    """Each table's name, its help and its fields."""
    return [
        (name, hints(JobConfig)[name].__doc__ or "", list(group))
        for name, group in groupby(fields, key=lambda field: field.key.path[0])
    ]
