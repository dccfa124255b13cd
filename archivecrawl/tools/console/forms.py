"""Form fields for the keys of job.toml, made from its model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from archivecrawl.common.units import size as in_units
from archivecrawl.job.config.check import check
from archivecrawl.job.config.keys import Key, all_keys, bare_type, readers
from archivecrawl.job.config.layers import Layer, merge, nested
from archivecrawl.job.config.reference import choices
from archivecrawl.job.config.values import seconds, size
from archivecrawl.tools.console.documents import Values, written_value

#: The settings that most jobs need, in words for those who do not know the keys.
LABELS = {
    "operator.contact": "Contact",
    "operator.name": "Who is crawling",
    "operator.description": "Description",
    "scope.mode": "How far to go",
    "scope.max_hops": "Most links from a seed",
    "scope.include": "Also include",
    "scope.exclude": "Exclude",
    "politeness.min_delay": "Shortest delay",
    "politeness.max_delay": "Longest delay",
    "politeness.delay_factor": "Delay factor",
    "politeness.connections": "Connections per host",
    "politeness.robots": "robots.txt",
    "limits.seconds": "Time limit",
    "limits.urls": "URL limit",
    "limits.bytes": "Data limit",
    "limits.urls_per_host": "URLs per host",
    "limits.bytes_per_host": "Data per host",
}
_ACRONYMS = ("ca", "dns", "ftp", "ip", "tls", "url")


@dataclass
class Field:
    """The form field for one key of job.toml."""

    key: Key
    #: Empty where the key is inherited from the profile.
    text: str
    #: What holds if it is left empty.
    inherited: str
    error: str = ""

    @property
    def label(self) -> str:
        words = " ".join(w.upper() if w in _ACRONYMS else w for w in self.key.path[-1].split("_"))
        return LABELS.get(self.key.name, words[0].upper() + words[1:])

    @property
    def choices(self) -> tuple[str, ...]:
        return ("yes", "no") if bare_type(self.key.hint) is bool else choices(self.key.hint)

    @property
    def is_list(self) -> bool:
        return get_origin(bare_type(self.key.hint)) is tuple


def form_keys() -> list[Key]:
    """The keys in a table that take a plain value or a list of texts. Others need the editor."""
    return [key for key in all_keys() if len(key.path) > 1 and _is_plain(bare_type(key.hint))]


def fields_for(keys: Iterable[Key], written: Mapping[str, Any], below: Layer) -> list[Field]:
    fields = []
    for key in keys:
        value, inherited = written_value(written, key.path), written_value(below, key.path)
        inherited = key.default if inherited is None else inherited
        fields.append(Field(key, "" if value is None else _text(value), _in_words(inherited, key)))
    return fields


def fill_in(fields: Iterable[Field], form: Mapping[str, Any]) -> dict[tuple[str, ...], Any]:
    """Gives the fields what was typed, and any errors. Returns the values that changed."""
    changes: dict[tuple[str, ...], Any] = {}
    for field in fields:
        typed = str(form.get(field.key.name, field.text)).replace("\r\n", "\n").strip()
        if typed.lower() == field.text.lower() if field.choices else typed == field.text.strip():
            continue
        field.text = typed
        changes[field.key.path] = _value(field) if typed else None
    return changes


def as_tables(values: Values) -> Layer:
    return merge(*(nested(path, value) for path, value in values.items()))


def _value(field: Field) -> Any:
    lines = [line.strip() for line in field.text.split("\n") if line.strip()]
    checked, problems = check(nested(field.key.path, lines if field.is_list else field.text))
    field.error = "; ".join(problem.cause for problem in problems)
    value = written_value(checked, field.key.path)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if field.text[-1].isalpha():
        return field.text  # "2h" says more than 7200
    return int(value) if value == int(value) else value


def _is_plain(kind: Any) -> bool:
    if get_origin(kind) is tuple:
        return bare_type(get_args(kind)[0]) is str
    return kind in (bool, int, float, str) or get_origin(kind) is Literal


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return "\n".join(map(str, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _in_words(value: Any, key: Key) -> str:
    if key.path[0] == "limits" and not value:
        return "no limit"
    if value and size in readers(key.hint):
        return in_units(value)
    return _text(value) + (" s" if seconds in readers(key.hint) else "")
