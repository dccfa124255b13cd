"""The job model as a flat list of keys, for the settings, the reference and the console."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeGuard, get_args, get_origin

from msgspec.structs import fields

from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.values import Section


@dataclass(frozen=True)
class Key:
    """One key of job.toml, with its annotated type and its default."""

    path: tuple[str, ...]
    hint: Any
    default: Any

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def setting(self) -> str:
        return "_".join(("archive", *self.path)).upper()

    @property
    def help(self) -> str:
        return " ".join(extra for extra in get_args(self.hint)[1:] if isinstance(extra, str))


def bare_type(hint: Any) -> Any:
    return get_args(hint)[0] if get_origin(hint) is Annotated else hint


def readers(hint: Any) -> list[Callable[[Any], Any]]:
    extras = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    return [extra for extra in extras if callable(extra)]


def is_section(hint: Any) -> TypeGuard[type[Section]]:
    return isinstance(hint, type) and issubclass(hint, Section)


@cache
def hints(section: type[Section]) -> dict[str, Any]:
    return {field.name: field.type for field in fields(section)}


@cache
def all_keys() -> tuple[Key, ...]:
    return tuple(_keys(JobConfig(), ()))


def _keys(defaults: Section, path: tuple[str, ...]) -> Iterator[Key]:
    for name, hint in hints(type(defaults)).items():
        default = getattr(defaults, name)
        if isinstance(default, Section):
            yield from _keys(default, (*path, name))
        else:
            yield Key((*path, name), hint, default)
