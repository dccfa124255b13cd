"""Profiles: the settings that jobs start from."""

from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import listed
from archivecrawl.job.config.profiles import built_in_profiles, own_profiles, profile_names
from archivecrawl.tools.console.documents import check_version, version_to_send, write_text
from archivecrawl.tools.console.hidden_urls import hide_urls, reveal_urls
from archivecrawl.tools.console.profiles import Profiles
from archivecrawl.tools.console.refusals import FieldError, about
from archivecrawl.tools.console.request import PageRequest, Routes

routes = Routes()


@routes.get("/profiles")
def show_all(request: PageRequest) -> web.Response:
    profiles, rows = Profiles(request.console.jobs), []
    own = own_profiles(profiles.directory)
    for name in profile_names(profiles.directory):
        try:
            opening = _opening_comment(profiles.text(name))
        except JobError as error:
            opening = str(error)
        rows.append((name, name in own, opening))
    return request.render("profiles.html", profiles=rows, directory=profiles.directory)


@routes.get("/profiles/{profile}")
def show(request: PageRequest) -> web.Response:
    profiles, name = _named(request)
    text = profiles.text(name)
    return request.render(
        "profile.html",
        name=name,
        text=hide_urls(text),
        is_own=name in own_profiles(profiles.directory),
        has_built_in=name in built_in_profiles(),
        users=listed(profiles.jobs_using(name)),
        version=version_to_send(text, request.text("version"), request.refusal),
    )


@routes.post("/profiles/{profile}", form_page=show)
def save(request: PageRequest) -> web.Response:
    profiles, name = _named(request)
    path, text = profiles.own_file(name), _edited(request, profiles, name)
    with about("text"):
        profiles.check(name, text)
    check_version(path, request.text("version"), text)
    write_text(path, text)
    return request.go(f"/profiles/{quote(name)}", f"Saved. {_effect(profiles, name)}")


@routes.post("/profiles/{profile}/copy", form_page=show)
def copy(request: PageRequest) -> web.Response:
    profiles, name = _named(request)
    text, path = _edited(request, profiles, name), _new_file(request, profiles)
    with about("text"):
        profiles.check(path.stem, text)
    profiles.directory.mkdir(exist_ok=True)
    write_text(path, text)
    notice = f"Copied. This one is yours to edit. {_effect(profiles, path.stem)}"
    return request.go(f"/profiles/{quote(path.stem)}", notice)


@routes.post("/profiles/{profile}/rename", form_page=show)
def rename(request: PageRequest) -> web.Response:
    profiles, name = _named(request)
    old, path = profiles.own_file(name), _new_file(request, profiles)
    text = _edited(request, profiles, name)
    with about("text"):
        profiles.check(name, text)
    if "text" in request.fields:
        check_version(old, request.text("version"), text)
    profiles.rename(name, path)
    write_text(path, text)
    return request.go(f"/profiles/{quote(path.stem)}", "Renamed, also in all that uses it.")


@routes.post("/profiles/{profile}/delete", form_page=show)
def delete(request: PageRequest) -> web.Response:
    profiles, name = _named(request)
    profiles.delete(name)
    back = f" The built-in one is back. {_effect(profiles, name)}" * (name in built_in_profiles())
    return request.go("/profiles", f"Deleted {name}.{back}")


def _named(request: PageRequest) -> tuple[Profiles, str]:
    return Profiles(request.console.jobs), request.http.match_info["profile"]


def _edited(request: PageRequest, profiles: Profiles, name: str) -> str:
    saved = profiles.text(name)
    return reveal_urls(request.typed("text", saved), saved)


def _new_file(request: PageRequest, profiles: Profiles) -> Path:
    """Asks before a built-in profile is replaced under the jobs that use it."""
    with about("name"):
        path = profiles.free_file(name := request.text("name").strip())
    users = profiles.jobs_using(name) if name in built_in_profiles() else []
    if users and request.text("replace") != name:
        warning = f'This would replace the built-in "{name}", and so change {listed(users)}.'
        raise FieldError({"name": f"{warning} Choose another name, or confirm.", "replace": name})
    return path


def _effect(profiles: Profiles, name: str) -> str:
    users = profiles.jobs_using(name)
    return f"It holds from the next start of {listed(users)}." if users else "No job uses it yet."


def _opening_comment(text: str) -> str:
    lines = takewhile(lambda line: line.startswith("#"), text.splitlines())
    return " ".join(line.lstrip("# ") for line in lines)
