"""Ordered accept and reject rules: one vocabulary for the scope and the filters."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, Self

from msgspec import Struct

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import (
    PrefixSet,
    UrlPattern,
    hostname,
    resolve,
    scope_surt,
    site_prefixes,
    target,
)
from archivecrawl.common.urls.addresses import AddressRanges
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.common.urls.patterns import GIVEN_UP
from archivecrawl.items import Capture, Entry, hop_count, is_address
from archivecrawl.job.config.rule import Condition, RuleTable
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.plugins import load_class
from archivecrawl.job.seeds.reader import all_or_none, read_prefix_file

logger = logging.getLogger(__name__)
#: Takes a fact, and gives the value that it matches, if any.
Finder = Callable[[Any], str | None]
#: Takes a rule's values, and gives its finder.
FinderFactory = Callable[[Sequence[str]], Finder]


class Subject(Struct, gc=False):
    """What a rule judges. A fact that is not known yet is None, and no rule about it applies."""

    url: str
    #: The hop path, as in `LLE`; empty for a seed.
    hops: str = ""
    #: The URL that it was found at.
    via: str = ""
    seed: str = ""
    #: Where in `via` it was found, as in `img/@src`.
    context: str = ""
    addresses: Sequence[str] | None = None
    status: int | None = None
    mime: str | None = None
    size: int | None = None
    language: str | None = None

    @classmethod
    def of_entry(cls, entry: Entry) -> Self:
        return cls(entry.url, entry.hops, entry.via, entry.seed, entry.context)

    @classmethod
    def of_capture(cls, capture: Capture) -> Self:
        """With as much as is known of the capture by now."""
        subject = cls.of_entry(capture.entry)
        subject.addresses = capture.addresses or None
        if capture.exchange:
            subject.status, subject.mime, subject.size = capture.status, capture.mime, capture.size
            subject.language = capture.language or None
        return subject


class Decision(NamedTuple):
    """Whether a URL is accepted, and by which rule."""

    accepted: bool
    #: Names the deciding rule and its pattern, as in `filters.fetch[1]:url:/logout`.
    rule: str


Opinion = Callable[[Subject], Decision | None]


class Rule(ABC):
    """The base of a user's rule. It is built with the `options` of its table."""

    @abstractmethod
    def decide(self, subject: Subject) -> bool | None:
        """True to accept, False to reject, None for no opinion."""


class RuleSequence:
    """Rules of which the last that has an opinion decides, as in Heritrix. False if empty."""

    def __init__(self, opinions: Iterable[Opinion] = (), kinds: Iterable[str] = ()) -> None:
        self._last_first = tuple(opinions)[::-1]
        #: What its rules look at, such as "mime". A user's class, which may look at all, is "use".
        self.kinds = frozenset(kinds)

    def __bool__(self) -> bool:
        return bool(self._last_first)

    def decide(self, subject: Subject) -> Decision | None:
        for opinion in self._last_first:
            if decision := opinion(subject):
                return decision
        return None


class Kind(NamedTuple):
    """A kind of rule, such as "host": the fact that it reads, and how it matches values."""

    #: Gives None while the fact is unknown.
    fact: Callable[[Subject], Any]
    finder: FinderFactory
    #: What a pattern is searched for in.
    text: Callable[[Any], str] = str


def _addresses(subject: Subject) -> Sequence[str] | None:
    if subject.addresses is None and is_address(name := hostname(subject.url)):
        return [name]
    return subject.addresses


def _under_domain(values: Iterable[str]) -> Finder:
    """Finds the domain that a host name is, or is under."""
    domains = set(map(_ascii_name, values))

    def find(name: str) -> str | None:
        while name and name not in domains:
            name = name.partition(".")[2]
        return name or None

    return find


def _name(subject: Subject) -> str:
    return hostname(subject.url).rstrip(".")


def _ascii_name(name: str) -> str:
    return hostname(resolve(f"http://{name.lstrip('*.')}/") or "").rstrip(".")


def _one_of(form: Callable[[str], Any]) -> FinderFactory:
    return lambda values: {form(value): value for value in values}.get


def _under_prefix(values: Sequence[str]) -> Finder:
    prefixes = PrefixSet(prefix for value in values for prefix in site_prefixes(value))
    return lambda url: prefixes.longest(scope_surt(url))


def _in_language(values: Sequence[str]) -> Finder:
    """`is` matches `is-IS`."""
    tags = [value.lower() for value in values]
    return lambda language: next((t for t in tags if f"{language}-".startswith(f"{t}-")), None)


def _language(subject: Subject) -> str | None:
    return subject.language.lower().replace("_", "-") if subject.language else None


def _since_link(hops: str) -> str:
    """The end of a hop path, after its last link, form or sitemap entry."""
    return hops[max(map(hops.rfind, "LSM")) + 1 :]


def _embed_hops(subject: Subject) -> int | None:
    """Redirects do not count. None for a URL that is itself a link or a seed."""
    tail = _since_link(subject.hops)
    return len(tail) - tail.count("R") if tail else None


def _path_depth(subject: Subject) -> int:
    return target(subject.url).partition("?")[0].count("/")


KINDS = {
    "all": Kind(attrgetter("url"), _one_of(str)),
    "url": Kind(attrgetter("url"), _one_of(str)),
    "surt": Kind(attrgetter("url"), _under_prefix, scope_surt),
    "host": Kind(_name, _one_of(_ascii_name)),
    "domain": Kind(_name, _under_domain, registered_domain),
    "tld": Kind(_name, _under_domain, lambda name: name.rpartition(".")[2]),
    "path_depth": Kind(_path_depth, _one_of(int)),
    "hops": Kind(lambda subject: hop_count(subject.hops), _one_of(int)),
    "embed_hops": Kind(_embed_hops, _one_of(int)),
    "guess_hops": Kind(lambda subject: _since_link(subject.hops).count("X"), _one_of(int)),
    "hop_path": Kind(attrgetter("hops"), _one_of(str.upper)),
    "referrer": Kind(attrgetter("via"), _under_prefix),
    "ip": Kind(_addresses, lambda values: AddressRanges(values).find),
    "mime": Kind(attrgetter("mime"), _one_of(str.lower)),
    "status": Kind(attrgetter("status"), _one_of(int)),
    "size": Kind(attrgetter("size"), _one_of(int)),
    "language": Kind(_language, _in_language),
}


def build_rules(
    tables: Sequence[RuleTable], key: str, folder: JobFolder, seeds: FinderFactory | None = None
) -> RuleSequence:
    """`key` is the tables' place in the job, and `seeds` tests the kinds that need the seeds.

    Raises JobError if a user's class cannot be built, or a prefix file cannot be read.
    """
    kinds = dict(KINDS)
    if seeds:
        kinds["seeds"] = Kind(attrgetter("url"), seeds)
        kinds["referrer_seeds"] = Kind(lambda subject: subject.via or None, seeds)

    def built_in(table: Condition, place: str) -> Opinion:
        return _built_in(table, kinds[table.kind], place, folder)

    opinions = []
    for number, table in enumerate(tables, start=1):
        place = f"{key}[{number}]"
        opinion = _plugged_in(table, place, folder) if table.use else built_in(table, place)
        where = RuleSequence(built_in(condition, place) for condition in table.where)
        opinions.append(_only_where(where, opinion) if where else opinion)
    return RuleSequence(opinions, (kind for table in tables for kind in table.kinds))


def _only_where(where: RuleSequence, opinion: Opinion) -> Opinion:
    def narrowed(subject: Subject) -> Decision | None:
        if (decision := opinion(subject)) and (place := where.decide(subject)) and place.accepted:
            return decision
        return None

    return narrowed


def _built_in(table: Condition, kind: Kind, place: str, folder: JobFolder) -> Opinion:
    name, accepted, inverted = table.kind, bool(table.accept), table.invert
    fact, (test, find) = kind.fact, _test(table, kind, folder)
    label = f"{place}:{name}"
    failed = Decision(accepted, f"{label}:not:{test}") if inverted else None
    # A pattern that is given up lets nothing in: a rule that rejects applies, and no other does.
    given_up = None if accepted else Decision(False, f"{label}:{test}:{GIVEN_UP}")

    def opinion(subject: Subject) -> Decision | None:
        if (known := fact(subject)) is None:
            return None
        if (found := find(known)) is None:
            return failed
        if found is GIVEN_UP:
            return given_up
        return None if inverted else Decision(accepted, f"{label}:{found}" if found else label)

    return opinion


def _test(table: Condition, kind: Kind, folder: JobFolder) -> tuple[str, Finder]:
    """The test in words, and as a function."""
    if pattern := table.pattern:
        consequence = "This rule is passed over" if table.accept else "This rule rejects"
        search = UrlPattern(pattern, if_given_up=True, consequence=f"{consequence} there.").search

        def find(fact: object) -> str | None:
            found = search(kind.text(fact))
            return GIVEN_UP if found is GIVEN_UP else pattern if found else None

        return pattern, find
    if table.above >= 0 or table.below >= 0:
        low, high = table.above, table.below if table.below >= 0 else math.inf
        words = "".join(f"{sign}{n}" for sign, n in ((">", low), ("<", table.below)) if n >= 0)
        return words, lambda number: words if low < number < high else None
    if table.kind == "all":
        return "", lambda _: ""
    if table.file:
        lines = all_or_none(partial(read_prefix_file, folder.path / table.file))
        return table.file, kind.finder([line[1:] for line in lines])
    words = "|".join(table.values[:3]) + ("|..." if table.values[3:] else "")
    return words, kind.finder(table.values)


def _plugged_in(table: RuleTable, place: str, folder: JobFolder) -> Opinion:
    rule_class = load_class(table.use, f"{place}.use", folder, Rule)  # type: ignore[type-abstract]
    try:
        rule = rule_class(**table.options)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise JobError(f'{place}: cannot build "{table.use}": {cause}') from None
    words = f"{place}:{table.use}"

    def opinion(subject: Subject) -> Decision | None:
        try:
            accepted = rule.decide(subject)
        except Exception:
            logger.exception("The rule %s failed on %s", words, subject.url)
            return None
        if isinstance(accepted, Decision):  # which, as a tuple, would always be true
            accepted = accepted.accepted
        return None if accepted is None else Decision(bool(accepted), words)

    return opinion
