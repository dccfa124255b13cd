"""Applies property overrides, and fills in placeholders."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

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
from archivecrawl.tools.cxml.spring.properties import parse_properties

OVERRIDES = ("PropertyOverrideConfigurer",)
PLACEHOLDERS = ("PropertyPlaceholderConfigurer", "PropertySourcesPlaceholderConfigurer")
#: The properties that give a configurer its entries.
SOURCES = ("properties", "location", "locations", "localOverride", "fileEncoding")

_MAX_ROUNDS = 20
_MAX_GROWTH = 10_000_000
_PLACEHOLDER = re.compile(r"\$\{([^${}:]++)(?::([^${}]*+))?\}")
#: The one kind of expression that is read: a variable, with the value to use if it is not set.
_WITH_DEFAULT = re.compile(
    r"#\{\s*+system(?:Environment|Properties)\['([^']*+)'\]\s*+\?:\s*+"
    r"(?:'([^']*+)'|([\w.-]++))\s*+\}"
)


class Configurers:
    """Changes the beans as Spring's configurers would. The environment is never read."""

    def __init__(self, beans: Beans, files: SourceFiles) -> None:
        self._beans = beans
        self._files = files
        self._placeholders: dict[str, str] = {}
        self._growth = 0
        #: The variables whose defaults were taken, for the bean that is being filled in.
        self._variables: list[str] = []
        self.findings: list[Finding] = []

    def apply(self) -> None:
        for bean in self._of_class(PLACEHOLDERS):
            texts = {key: text for key, text in self._entries(bean).items() if type(text) is str}
            self._placeholders = texts | self._placeholders
        for bean in self._of_class(OVERRIDES):
            for path, value in self._entries(bean).items():
                try:
                    target, name, changed = self._beans.with_value_at(path, value)
                except Untranslatable as error:
                    self._lose(bean, path, error)
                else:
                    target.properties[name] = changed
        for bean in self._beans.all:
            if bean.simple_class not in OVERRIDES + PLACEHOLDERS:
                self._fill_in(bean)

    def _of_class(self, classes: tuple[str, ...]) -> Iterator[Bean]:
        return (b for b in self._beans.all if b.simple_class in classes and not b.is_abstract)

    def _entries(self, bean: Bean) -> dict[str, Value]:
        local = plain(bean.properties.get("properties")) or {}
        if isinstance(local, str):
            local = dict(parse_properties(local))
        if not isinstance(local, dict):
            self._lose(bean, "properties", "they are neither text nor a table")
            local = {}
        loaded: dict[str, Value] = {}
        for name in ("location", "locations"):
            held = plain(bean.properties.get(name)) or []
            for path in held if isinstance(held, list) else str(held).split(","):
                try:
                    loaded |= parse_properties(self._file_text(bean, self._expanded(str(path))))
                except Untranslatable as error:
                    self._lose(bean, name, error)
        return loaded | local if bean.properties.get("localOverride") == "true" else local | loaded

    def _file_text(self, bean: Bean, path: str) -> str:
        """Java reads a file of properties as Latin-1, unless it is told otherwise."""
        if "fileEncoding" in bean.properties:
            return self._files.text(path)
        return self._files.content(path).removeprefix(BOM_UTF8).decode("latin-1")

    def _lose(self, bean: Bean, name: str, cause: object) -> None:
        self.findings.append(Finding(bean, name, Outcome.NOT_TRANSLATED, str(cause), blocks=True))

    def _fill_in(self, bean: Bean) -> None:
        self._variables = bean.unset_variables
        bean.properties = {name: self._filled(value) for name, value in bean.properties.items()}

    def _filled(self, value: Value) -> Value:
        if isinstance(value, list):
            return list(map(self._filled, value))
        if isinstance(value, dict):
            return {key: self._filled(item) for key, item in value.items()}
        if not isinstance(value, str) or "{" not in value:
            return value
        try:
            text = _WITH_DEFAULT.sub(self._default, self._expanded(value))
        except Untranslatable as error:
            return Unreadable(str(error))
        if "}" in text.partition("#{")[2]:
            return Unreadable("it is a #{...} expression, and those are not run")
        return text

    def _default(self, expression: re.Match[str]) -> str:
        self._variables.append(expression[1])
        return expression[3] or expression[2]

    def _expanded(self, text: str) -> str:
        """Heritrix fills in some placeholders, such as `${launchId}`, so unknown ones stay."""
        for _ in range(_MAX_ROUNDS):
            if (expanded := _PLACEHOLDER.sub(self._placeholder, text)) == text:
                return text
            text = expanded
        raise Untranslatable("its placeholders refer to each other in a circle")

    def _placeholder(self, found: re.Match[str]) -> str:
        text = self._placeholders.get(found[1], found[0] if found[2] is None else found[2])
        self._growth += max(len(text) - len(found[0]), 0)
        if self._growth > _MAX_GROWTH and text != found[0]:
            raise Untranslatable(f"placeholders add more than {_MAX_GROWTH // 10**6} MB in all")
        return text
