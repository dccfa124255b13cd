"""Beans as the file declares them, and the paths by which overrides and sheets name a property."""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

Value: TypeAlias = "str | Bean | Unreadable | list[Value] | dict[str, Value] | None"

_STEP = re.compile(r"\.([^.\[\]]+)|\[['\"]?([^\]'\"]*)['\"]?\]")
#: The beans that only stand for a list or a table, and the property that holds it.
COLLECTIONS = {
    "ListFactoryBean": "sourceList",
    "SetFactoryBean": "sourceSet",
    "MapFactoryBean": "sourceMap",
    "PropertiesFactoryBean": "properties",
    "ArrayList": "constructor-arg",
    "HashSet": "constructor-arg",
    "HashMap": "constructor-arg",
    "String": "constructor-arg",
}


class Untranslatable(Exception):
    """Part of a Heritrix job has no faithful form here. The message says why."""


@dataclass(frozen=True)
class Unreadable:
    """Stands for a value that only a running Spring could know."""

    why: str


@dataclass(eq=False, repr=False)
class Bean:
    """One bean. A reference to it is the same object, so beans may form circles."""

    #: Its id or, if it has none, its place, as in `scope.rules[2]`.
    name: str
    class_name: str = ""
    properties: dict[str, Value] = field(default_factory=dict)
    #: The bean in whose property it is declared.
    outer: "Bean | None" = None
    is_abstract: bool = False
    #: The variables of the environment whose default values it was given.
    unset_variables: list[str] = field(default_factory=list)

    @property
    def simple_class(self) -> str:
        return self.class_name.rpartition(".")[2]


@dataclass
class Beans:
    """All beans of a configuration, inner ones included, in the order of the file."""

    all: list[Bean] = field(default_factory=list)
    by_name: dict[str, Bean] = field(default_factory=dict)

    def with_value_at(self, path: str, value: Value) -> tuple[Bean, str, Value]:
        """The bean and property that a path such as `scope.rules[2].maxHops` leads to.

        The third part is what that property becomes. A path through a property that the file does
        not set ends at the last bean on it, with the rest as the property's name.
        """
        # A bean's own name may have dots in it.
        name = next((name for name in _starts(path) if name in self.by_name), None)
        if name is None:
            raise Untranslatable(f'there is no bean called "{path.partition(".")[0]}"')
        bean, steps = self.by_name[name], list(_STEP.finditer(path, len(name)))
        while steps and steps[0][1]:
            first, *steps = steps
            keys = []
            while steps and not steps[0][1]:
                keys.append(steps.pop(0)[2])
            held = bean.properties.get(first[1])
            if not steps:
                return bean, first[1], _replaced(held, keys, value)
            for key in keys:
                held = _element(held, key)
            if not isinstance(held, Bean):
                return bean, path[first.start() + 1 :], value
            bean = held
        raise Untranslatable("it names no property")


def plain(value: Value) -> Value:
    """The list, table or text that a bean such as `<util:list>` stands for; else the value."""
    if isinstance(value, Bean) and value.simple_class in COLLECTIONS:
        return value.properties.get(COLLECTIONS[value.simple_class])
    return value


def _starts(path: str) -> list[str]:
    return [path[: dot.start()] for dot in re.finditer(r"\.", path[:1000])]


def _element(held: Value, key: str) -> Value:
    held = plain(held)
    if isinstance(held, dict):
        return held.get(key)
    if isinstance(held, list) and re.fullmatch("[0-9]{1,9}", key) and int(key) < len(held):
        return held[int(key)]
    raise Untranslatable(f"there is no element [{key}]")


def _replaced(held: Value, keys: list[str], value: Value) -> Value:
    """A copy of a list or a table, with one element set. Spring lets a list grow at its end."""
    if not keys:
        return value
    key, held = keys[0], plain(held)
    if keys[1:]:
        raise Untranslatable("it leads into a list within a list")
    if isinstance(held, dict) or not re.fullmatch("[0-9]{1,9}", key):
        return (held if isinstance(held, dict) else {}) | {key: value}
    items = held if isinstance(held, list) else []
    return [*items[: int(key)], value, *items[int(key) + 1 :]]
