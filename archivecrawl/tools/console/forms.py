"""Form fields for the keys of job.toml, made from its model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from archivecrawl.common.units import counted, duration
from archivecrawl.common.units import size as in_units
from archivecrawl.job.config.check import check
from archivecrawl.job.config.keys import Key, all_keys, bare_type, readers
from archivecrawl.job.config.layers import Layer, merge, nested
from archivecrawl.job.config.reference import choices
from archivecrawl.job.config.values import seconds, size
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.tools.console.documents import Values, written_value
from archivecrawl.tools.console.refusals import FieldError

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
    #: Empty where the key is inherited. A list shows the inherited items, as it would replace them.
    text: str
    #: What holds if it is left empty.
    inherited: str
    error: str = ""

    @property
    def dropped(self) -> list[str]:
        """The inherited items that this list lacks."""
        own = set(_lines(self.text))
        return [item for item in _lines(self.inherited) if item not in own] if self.is_list else []

    @property
    def in_words(self) -> str:
        """The value as it is understood, which shows a slip such as `3.600` for an hour."""
        if self.is_list:
            return counted(len(_lines(self.text)), "item")
        if not self.text:
            return "as in the profile"
        value = written_value(check(nested(self.key.path, self.text))[0], self.key.path)
        return hide_passwords(_in_words(value, self.key))

    def differs(self, one: str, other: str) -> bool:
        one, other = (text.replace("\r\n", "\n").strip() for text in (one, other))
        return one.lower() != other.lower() if self.choices else one != other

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
    # `notify.urls` are secrets, which the editor hides.
    keys = (key for key in all_keys() if key.name != "notify.urls")
    return [key for key in keys if len(key.path) > 1 and _is_plain(bare_type(key.hint))]


def fields_for(keys: Iterable[Key], written: Mapping[str, Any], below: Layer) -> list[Field]:
    fields = []
    for key in keys:
        value, inherited = written_value(written, key.path), written_value(below, key.path)
        inherited = key.default if inherited is None else inherited
        field = Field(key, "", _in_words(inherited, key))
        field.text = _text(value) if value is not None else field.inherited * field.is_list
        fields.append(field)
    return fields


def fill_in(fields: Iterable[Field], form: Mapping[str, Any]) -> dict[tuple[str, ...], Any]:
    """Gives the fields what was typed, and any errors. Returns the values that changed."""
    changes: dict[tuple[str, ...], Any] = {}
    for field in fields:
        typed = str(form.get(field.key.name, field.text)).replace("\r\n", "\n").strip()
        if field.differs(typed, field.text):
            field.text = typed
            changes[field.key.path] = _value(field) if typed or field.dropped else None
    return changes


def require_valid(fields: Iterable[Field]) -> None:
    if errors := {field.key.name: field.error for field in fields if field.error}:
        raise FieldError(errors, "Nothing was changed: the marked settings need another look.")


def described(fields: Iterable[Field], changes: Values) -> list[str]:
    """A line for each changed field."""
    return [f"{field.label}: {field.in_words}" for field in fields if field.key.path in changes]


def as_tables(values: Values) -> Layer:
    return merge(*(nested(path, value) for path, value in values.items()))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _value(field: Field) -> Any:
    typed = _lines(field.text) if field.is_list else field.text
    checked, problems = check(nested(field.key.path, typed))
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
    if seconds not in readers(key.hint):
        return _text(value)
    return f"{_text(value)} s" + (f" ({duration(value)})" if value >= 120 else "")
