"""One pass over the beans: what it has read, the settings that it has made, and what it lost."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from archivecrawl.job.config.check import check
from archivecrawl.job.config.layers import nested
from archivecrawl.job.secrets import redact
from archivecrawl.tools.cxml.report import Finding, Outcome
from archivecrawl.tools.cxml.spring.beans import (
    Bean,
    Beans,
    Unreadable,
    Untranslatable,
    Value,
    plain,
)
from archivecrawl.tools.cxml.spring.files import SourceFiles

#: A bean and the name of one of its properties.
Slot = tuple[Bean, str]
_T = TypeVar("_T")

_TRUTH = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(
    ("false", "off", "no", "0"), False
)
#: Java reads `5.0f` as a float.
_NUMBER = re.compile(r"([+-]?(?:[0-9]{1,19}(?:\.[0-9]*)?|\.[0-9]+))[fFdD]?")


@dataclass
class Source:
    """What all passes over one Heritrix job share."""

    beans: Beans
    files: SourceFiles
    #: Files for the new job's folder: their names, by their content.
    attachments: dict[str, str] = field(default_factory=dict)

    def attach(self, stem: str, content: str) -> str:
        name = f"imported-{stem}-{len(self.attachments) + 1}.txt"
        return self.attachments.setdefault(content, name)


class Translation:
    """Reads the beans as some sheets would have them, or else as they are.

    A method that reads a property raises Untranslatable if its value is not of the kind asked for.
    """

    def __init__(self, source: Source, sheets: Mapping[Slot, Value] | None = None) -> None:
        self.source = source
        self._sheets = sheets or {}
        #: By the dotted names of job.toml.
        self.settings: dict[str, Any] = {}
        #: Where each setting is from.
        self.origins: dict[str, str] = {}
        self.findings: list[Finding] = []
        self.read: set[Slot] = set()
        #: The beans of which every property must be accounted for, besides the translated ones.
        self.in_use: list[Bean] = []

    def names(self, bean: Bean) -> list[str]:
        """The properties that are set."""
        return list(dict.fromkeys([*bean.properties, *(n for b, n in self._sheets if b is bean)]))

    def value(self, bean: Bean, name: str) -> Value:
        self.read.add((bean, name))
        return self.resolved(self._sheets.get((bean, name), bean.properties.get(name)))

    def resolved(self, value: Value) -> Value:
        if isinstance(value, Bean) and plain(value) is not value:
            self.note(value, "", Outcome.TRANSLATED, "read where it is used")
            self.read.update((value, name) for name in value.properties)
        if isinstance(value := plain(value), Unreadable):
            raise Untranslatable(value.why)
        return value

    def text(self, bean: Bean, name: str, default: str = "") -> str:
        value = self.value(bean, name)
        return default if value is None else self.as_kind(value, str)

    def number(self, bean: Bean, name: str, default: float = 0) -> float:
        return number(self.text(bean, name, str(default)))

    def flag(self, bean: Bean, name: str, *, default: bool = False) -> bool:
        return flag(self.text(bean, name, str(default)))

    def items(self, bean: Bean, name: str) -> list[Value]:
        """Spring takes a single value for a list of one."""
        value = self.value(bean, name)
        return value if isinstance(value, list) else [value] if value else []

    def texts(self, bean: Bean, name: str) -> list[str]:
        return [self.as_kind(item, str) for item in self.items(bean, name)]

    def table(self, bean: Bean, name: str) -> dict[str, Value]:
        return self.as_kind(self.value(bean, name) or {}, dict)

    def as_kind(self, value: Value, kind: type[_T]) -> _T:
        if not isinstance(resolved := self.resolved(value), kind):
            wanted = {str: "text", dict: "a map", Bean: "a bean"}[kind]
            raise Untranslatable(f"expected {wanted} there")
        return resolved

    def content(self, bean: Bean, name: str) -> str:
        """The text of a property that is a ConfigString, a ConfigFile or a file's path."""
        path = self.path(bean, name)
        if path:
            return self.source.files.text(path)
        value = self.value(bean, name)
        if not isinstance(value, Bean):
            return ""
        self.note(value, "", Outcome.TRANSLATED, "its text was read")
        return self.text(value, "value")

    def path(self, bean: Bean, name: str) -> str:
        """As `content`, but the file's path; empty if the property names no file."""
        value = self.value(bean, name) or self.value(bean, f"{name}.path")
        if not isinstance(value, Bean):
            return self.as_kind(value or "", str).strip()
        if value.simple_class == "ConfigString":
            return ""
        if value.simple_class not in ("ConfigFile", "ConfigPath"):
            raise Untranslatable(f"the class {value.class_name} is unknown")
        self.read.add((value, "name"))
        self.note(value, "", Outcome.TRANSLATED, "names a file")
        return self.text(value, "path").strip()

    def put(self, key: str, value: Any, origin: str) -> None:
        """Of two limits under one key, the lower holds."""
        for problem in check(nested(tuple(key.split(".", 2)), value))[1]:
            cause = "its value will not do" if is_secret(key, value) else problem.cause
            raise Untranslatable(f"{problem.key}: {cause}")
        if not (key.startswith("limits.") and self.settings.get(key, value) < value):
            self.settings[key], self.origins[key] = value, origin

    def put_from(self, bean: Bean, name: str, key: str, value: Any) -> None:
        self.put(key, value, f"{bean.name}.{name}" if name else bean.name)
        self.note(bean, name, Outcome.TRANSLATED, key)

    def note(self, bean: Bean, name: str, outcome: Outcome, text: str) -> None:
        self.read.add((bean, name))
        self.findings.append(Finding(bean, name, outcome, text))

    def lose(self, bean: Bean, name: str, cause: object, *, blocks: bool) -> None:
        self.read.add((bean, name))
        self.findings.append(Finding(bean, name, Outcome.NOT_TRANSLATED, str(cause), blocks))

    @contextmanager
    def attempt(self, bean: Bean, name: str = "", *, blocks: bool = True) -> Iterator[None]:
        """Reports an Untranslatable as the loss of this bean or property, and goes on."""
        try:
            yield
        except Untranslatable as error:
            self.lose(bean, name, error, blocks=blocks)


def is_secret(key: str, value: Any) -> bool:
    """Whether a setting holds a password, a key or cookies."""
    table = nested(tuple(key.split(".", 2)), value)
    return redact(table) != table or (key == "fetch.proxy" and "@" in value) or "cookie_" in key


def number(text: str) -> float:
    if not (found := _NUMBER.fullmatch(text := text.strip())):
        raise Untranslatable(f"{text[:100]!r} is not a number")
    return float(found[1]) if "." in text else int(found[1])


def flag(text: str) -> bool:
    if (truth := _TRUTH.get(text.strip().lower())) is None:
        raise Untranslatable(f"{text[:100]!r} is neither true nor false")
    return truth
