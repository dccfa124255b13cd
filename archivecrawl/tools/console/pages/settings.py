"""A job's job.toml: as a form, and as text."""

import tomllib
from itertools import groupby

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.keys import hints
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.profiles import load_profile, profile_names
from archivecrawl.tools.console.documents import (
    check_version,
    read_text,
    version,
    with_values,
    write_text,
)
from archivecrawl.tools.console.forms import LABELS, Field, fields_for, fill_in, form_keys
from archivecrawl.tools.console.request import PageRequest, Routes

routes = Routes()

_SAVED = "Saved. It holds from the next time the job is started or resumed."


@routes.get("/jobs/{job}/settings")
def show_form(request: PageRequest) -> web.Response:
    text = read_text(request.job.folder.config_file)
    try:
        profile, fields = _read(request, text)
    except JobError as error:
        return _editor(request, text, str(error))
    return _form(request, profile, fields)


@routes.post("/jobs/{job}/settings")
def save_form(request: PageRequest) -> web.Response:
    path = request.job.folder.config_file
    text = read_text(path)
    profile, fields = _read(request, text)
    changes = fill_in(fields, request.fields)
    if request.text("profile") not in ("", profile):
        profile = changes["profile",] = request.text("profile")
    try:
        if any(field.error for field in fields):
            raise JobError("Nothing was saved: the marked settings need another look.")
        check_version(path, request.text("version"))
        text = with_values(text, changes)
        _read(request, text)
    except JobError as error:
        return _form(request, profile, fields, str(error))
    write_text(path, text)
    return request.go_to_job("settings", _SAVED)


@routes.get("/jobs/{job}/settings/text")
def show_editor(request: PageRequest) -> web.Response:
    text = read_text(request.job.folder.config_file)
    try:
        _read(request, text)
    except JobError as error:
        return _editor(request, text, str(error))
    return _editor(request, text)


@routes.post("/jobs/{job}/settings/text")
def save_text(request: PageRequest) -> web.Response:
    path, text = request.job.folder.config_file, request.text("text")
    try:
        _read(request, text)
        check_version(path, request.text("version"))
    except JobError as error:
        return _editor(request, text, str(error))
    write_text(path, text)
    return request.go_to_job("settings/text", _SAVED)


def _read(request: PageRequest, text: str) -> tuple[str, list[Field]]:
    """Raises whatever would keep a crawl from reading the text."""
    profile = layer_from_toml(text, "job.toml").get("profile", "default")
    below = load_profile(profile, request.job.folder.profiles)
    return profile, fields_for(form_keys(), tomllib.loads(text), below)


def _form(request: PageRequest, profile: str, fields: list[Field], error: str = "") -> web.Response:
    folder = request.job.folder
    return request.render(
        "job/settings.html",
        400 if error else 200,
        profile=profile,
        profiles=profile_names(folder.profiles),
        common=_by_table([field for field in fields if field.key.name in LABELS]),
        others=_by_table([field for field in fields if field.key.name not in LABELS]),
        version=version(read_text(folder.config_file)),
        error=error,
    )


def _by_table(fields: list[Field]) -> list[tuple[str, str, list[Field]]]:
    """Each table's name, its help and its fields."""
    return [
        (name, hints(JobConfig)[name].__doc__ or "", list(group))
        for name, group in groupby(fields, key=lambda field: field.key.path[0])
    ]


def _editor(request: PageRequest, text: str, error: str = "") -> web.Response:
    return request.render(
        "job/editor.html",
        400 if error and request.http.method == "POST" else 200,
        text=text,
        version=version(read_text(request.job.folder.config_file)),
        error=error,
    )
