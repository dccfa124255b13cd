"""Profiles: the settings that jobs start from."""

import shutil
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.config.profiles import (
    built_in_profiles,
    load_profile,
    own_profiles,
    profile_names,
)
from archivecrawl.tools.console.documents import check_version, read_text, version, write_text
from archivecrawl.tools.console.jobs import NoSuchThing, checked_name
from archivecrawl.tools.console.request import PageRequest, Routes

routes = Routes()


@routes.get("/profiles")
def show_all(request: PageRequest) -> web.Response:
    own = own_profiles(request.console.jobs.profiles)
    profiles = []
    for name in profile_names(request.console.jobs.profiles):
        try:
            about = _opening_comment(_text(request, name))
        except JobError as error:
            about = str(error)
        profiles.append((name, name in own, about))
    return request.render(
        "profiles.html", profiles=profiles, directory=request.console.jobs.profiles
    )


@routes.get("/profiles/{profile}")
def show(request: PageRequest, error: str = "") -> web.Response:
    name = request.http.match_info["profile"]
    text = _text(request, name)
    return request.render(
        "profile.html",
        400 if error else 200,
        name=name,
        text=request.text("text") if error else text,
        is_own=name in own_profiles(request.console.jobs.profiles),
        version=version(text),
        error=error,
    )


@routes.post("/profiles/{profile}")
def save(request: PageRequest) -> web.Response:
    name, text = request.http.match_info["profile"], request.text("text")
    path = own_profiles(request.console.jobs.profiles).get(name)
    if path is None:
        raise NoSuchThing(f"There is no profile of your own called {name[:120]!r}.")
    try:
        _check_profile(path, text)
        check_version(path, request.text("version"))
    except JobError as error:
        return show(request, str(error))
    write_text(path, text)
    return request.go(f"/profiles/{quote(name)}", "Saved. Jobs take it up when they next start.")


@routes.post("/profiles/{profile}/copy")
def copy(request: PageRequest) -> web.Response:
    text, directory = (
        _text(request, request.http.match_info["profile"]),
        request.console.jobs.profiles,
    )
    name = checked_name(request.text("name").strip())
    if name in own_profiles(directory):
        raise JobError(f'There is already a profile called "{name}". Choose another name.')
    directory.mkdir(exist_ok=True)
    write_text(directory / f"{name}.toml", text)
    return request.go(f"/profiles/{quote(name)}", "Copied. This one is yours to edit.")


def _text(request: PageRequest, name: str) -> str:
    if path := own_profiles(request.console.jobs.profiles).get(name):
        return read_text(path)
    if name not in built_in_profiles():
        raise NoSuchThing(f"There is no profile called {name[:120]!r}.")
    return built_in_profiles()[name]


def _check_profile(path: Path, text: str) -> None:
    """Loads the new text beside copies of the other profiles, to catch circular inheritance."""
    layer_from_toml(text, path.name)
    with TemporaryDirectory() as scratch:
        for other in own_profiles(path.parent).values():
            shutil.copyfile(other, Path(scratch, other.name))
        write_text(Path(scratch, path.name), text)
        try:
            load_profile(path.stem, Path(scratch))
        except JobError as error:
            raise JobError(str(error).replace(scratch, str(path.parent))) from None


def _opening_comment(text: str) -> str:
    lines = takewhile(lambda line: line.startswith("#"), text.splitlines())
    return " ".join(line.lstrip("# ") for line in lines)
