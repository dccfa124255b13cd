"""The vocabulary: for each kind of rule, the fact that it looks at and how values match it."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from archivecrawl.common.urls import PrefixSet, hostname, resolve, scope_surt, site_prefixes
from archivecrawl.common.urls.addresses import AddressRanges
from archivecrawl.common.urls.domains import registered_domain
from archivecrawl.items import hop_count
from archivecrawl.items.notes import is_address
from archivecrawl.rules.subject import Subject

#: Takes a fact, and gives the value that it matches, if any.
Finder = Callable[[Any], str | None]


class Kind(NamedTuple):
    #: Gives None while the fact is unknown.
    fact: Callable[[Subject], Any]
    finder: Callable[[Sequence[str]], Finder]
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


def _one_of(form: Callable[[str], Any]) -> Callable[[Sequence[str]], Finder]:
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


KINDS = {
    "all": Kind(attrgetter("url"), _one_of(str)),
    "url": Kind(attrgetter("url"), _one_of(str)),
    "surt": Kind(attrgetter("url"), _under_prefix, scope_surt),
    "host": Kind(_name, _one_of(_ascii_name)),
    "domain": Kind(_name, _under_domain, registered_domain),
    "tld": Kind(_name, _under_domain, lambda name: name.rpartition(".")[2]),
    "hops": Kind(lambda subject: hop_count(subject.hops), _one_of(int)),
    "hop_path": Kind(attrgetter("hops"), _one_of(str.upper)),
    "referrer": Kind(attrgetter("via"), _under_prefix),
    "ip": Kind(_addresses, lambda values: AddressRanges(values).find),
    "mime": Kind(attrgetter("mime"), _one_of(str.lower)),
    "status": Kind(attrgetter("status"), _one_of(int)),
    "size": Kind(attrgetter("size"), _one_of(int)),
    "language": Kind(_language, _in_language),
}
