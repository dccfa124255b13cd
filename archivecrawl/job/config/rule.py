"""One accept or reject rule, as `scope.rules` and `[filters]` write it."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import ip_network
from typing import Annotated, Any

from msgspec import field

from archivecrawl.common.errors import did_you_mean
from archivecrawl.job.config.values import ImportPath, Pattern, Section, Size, site

_TEXT = ("pattern", "values")
_NUMBER = ("values", "above", "below")
_PREFIX = (*_TEXT, "file")

#: What a rule can look at, and the keys that can say when it applies.
KINDS: dict[str, tuple[str, ...]] = {
    "all": (),
    "url": ("pattern",),
    "surt": _PREFIX,
    "seeds": ("values",),
    "host": _TEXT,
    "domain": _TEXT,
    "tld": _TEXT,
    "path_depth": _NUMBER,
    "hops": _NUMBER,
    "embed_hops": _NUMBER,
    "guess_hops": _NUMBER,
    "hop_path": _TEXT,
    "referrer": _PREFIX,
    "referrer_seeds": ("values",),
    "ip": ("values",),
    "mime": _TEXT,
    "status": ("pattern", *_NUMBER),
    "size": ("above", "below"),
    "language": _TEXT,
}
#: The kinds of rule that need a response.
OF_A_RESPONSE = ("mime", "status", "size", "language")
#: The kinds of rule that need the scope's seeds.
OF_THE_SEEDS = ("seeds", "referrer_seeds")
#: Their values: what a seed brings in by its mode, its host, that host's subdomains too, and the
#: `+` and `-` lines among the seeds.
SEED_PARTS = ("mode", "host", "subdomains", "+", "-")
_TESTS = ("pattern", "file", *_NUMBER)


def ip_range(value: Any) -> str:
    try:
        return str(ip_network(str(value).strip(), strict=False))
    except ValueError:
        raise ValueError(f'expected an IP range such as "192.0.2.0/24", not {value!r}') from None


def _kind(value: Any) -> str:
    kind = re.sub("[ -]", "_", str(value).strip().lower())
    if kind not in KINDS:
        expected = f"expected one of {', '.join(KINDS)}, not {value!r}."
        raise ValueError(expected + did_you_mean(kind, KINDS))
    return kind


def _word(value: Any) -> Any:
    return str(value).strip() if type(value) in (int, str) else value


class Condition(Section, omit_defaults=True):
    """The verb and the test of a built-in rule."""

    accept: Annotated[str, _kind, f"What to look at, and accept by: {', '.join(KINDS)}."] = ""
    reject: Annotated[str, _kind, "What to look at, and reject by."] = ""
    pattern: Annotated[Pattern, "Applies if this is found in it."] = ""
    values: Annotated[tuple[Annotated[str, _word], ...], "Applies if it is one of these."] = ()
    file: Annotated[
        str, "Applies if it is under a prefix in this SURT prefix file, in the job's folder."
    ] = ""
    above: Annotated[Size, "Applies if it is more than this."] = -1
    below: Annotated[Size, "Applies if it is less than this."] = -1
    invert: Annotated[bool, "Applies when the test fails, instead of when it holds."] = False

    @property
    def kind(self) -> str:
        return self.accept or self.reject


def _consistent(table: dict[str, Any]) -> dict[str, Any]:
    """Checks that the keys fit together, unless one is wrong by itself and has been reported."""
    if None in table.values() or None in table.get("values", ()):
        return table
    verbs = [key for key in ("accept", "reject", "use") if table.get(key)]
    if len(verbs) != 1:
        raise ValueError('a rule needs exactly one of the keys "accept", "reject" and "use"')
    (verb,) = verbs
    rule, tests = f'{verb} = "{table[verb]}"', () if verb == "use" else KINDS[table[verb]]
    for key in table:
        if key not in (verb, *tests, "where", "options" if verb == "use" else "invert"):
            advice = f". It takes {' or '.join(tests)}" if tests else ""
            raise ValueError(f'{rule} does not go with "{key}"{advice}')
    given = {key for key in _TESTS if key in table}
    if tests and not given and table[verb] not in OF_THE_SEEDS:
        raise ValueError(f"{rule} needs {' or '.join(tests)}")
    if len(given) > 1 and given != {"above", "below"}:
        raise ValueError(f"{rule} has {' and '.join(sorted(given))}. Make a rule for each")
    if "pattern" in table and not table["pattern"]:
        raise ValueError(f'{rule} has an empty pattern. To match everything, use {verb} = "all"')
    for value in table.get("values", ()):
        _check_value(table[verb], value)
    return table


def _check_value(kind: str, value: str) -> None:
    if kind == "ip":
        ip_range(value)
    elif kind in OF_THE_SEEDS and value not in SEED_PARTS:
        raise ValueError(f"expected one of {', '.join(SEED_PARTS)}, not {value!r}")
    elif "above" in KINDS[kind] and not re.fullmatch("[0-9]{1,9}", value):
        raise ValueError(f"expected a whole number, not {value!r}")
    elif kind in ("host", "domain", "tld") and "/" in value:
        raise ValueError(f'{value!r} is not a name. A URL prefix needs the kind "surt"')
    elif kind in ("host", "domain", "tld", "surt", "referrer"):
        site(value)


def kinds_in(tables: Iterable[dict[str, Any] | None]) -> Iterator[str]:
    """What rules that are still being checked look at, their `where` included."""
    for table in filter(None, tables):
        yield table.get("accept") or table.get("reject") or "use"
        yield from kinds_in(table.get("where") or ())


def _known_before_the_fetch(tables: list[Any]) -> list[Any]:
    for kind in kinds_in(tables):
        if kind in OF_A_RESPONSE:
            raise ValueError(f'"{kind}" needs a response, so it can only be the rule\'s own test')
    return tables


class _RuleTable(Condition, omit_defaults=True):
    """A rule has `accept` or `reject` and a test, or it has `use`."""

    use: Annotated[ImportPath, "A subclass of `archivecrawl.rules.Rule`."] = ""
    options: Annotated[dict[str, Any], "Keyword arguments for that class."] = field(
        default_factory=dict
    )
    where: Annotated[
        tuple[Annotated[Condition, _consistent], ...],
        _known_before_the_fetch,
        "The rule has an opinion only on what these rules accept. They have no `use` or `where`.",
    ] = ()

    @property
    def kinds(self) -> set[str]:
        """All that the rule looks at. A user's class, which may look at anything, is "use"."""
        return {self.kind or "use", *(condition.kind for condition in self.where)}


RuleTable = Annotated[_RuleTable, _consistent]
