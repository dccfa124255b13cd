"""How many more pages an outside host may have fetched, by the languages of those so far."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Self

import msgspec
from msgspec import Struct

from archivecrawl.common.languages import is_among, known_languages
from archivecrawl.common.urls import hostname, target
from archivecrawl.common.urls.parts import registered_domain

#: The key in `host_data` of a host's `LanguageCredit`.
_KEY = "language"
#: The misses that a new host is allowed. So is each of its language sections.
_PROBES = 2
#: The misses that a page in the language earns. The first earns more, to get past a menu.
_FOR_FIRST_PAGE, _FOR_EACH_PAGE = 10, 3
_MAX_SECTIONS = 50
#: A link shortener's path.
_SHORT_LINK = re.compile(r"/[\w-]{1,20}")
#: A language code as the first segment of a path, or as the value of a parameter.
_SECTION = re.compile(
    r"(?:^/|[?&](?:lang\w{0,5}|locale|hl|l)=)([a-z]{2})(?:[-_][a-z]{2})?(?![^/?&])"
)


class LanguageCredit(Struct):
    """One host's account. A miss is a fetch that brought no page in the language."""

    hits: int = 0
    misses: int = 0
    #: By `section_of`, the misses of each section; -1 once it has had a page in the language.
    sections: dict[str, int] = {}
    #: The domain that its last short link led to, and how often that has changed.
    last_target: str = ""
    new_targets: int = 0

    @classmethod
    def of(cls, host_data: Mapping[str, Any]) -> Self:
        return msgspec.convert(host_data.get(_KEY, {}), cls)

    def as_host_data(self) -> dict[str, Any]:
        return {_KEY: msgspec.to_builtins(self)}

    @property
    def is_spent(self) -> bool:
        earned = self.hits and _FOR_FIRST_PAGE + _FOR_EACH_PAGE * (self.hits - 1)
        return self.misses >= _PROBES + earned + _FOR_EACH_PAGE * self.new_targets

    def allows(self, section: str, wanted: Collection[str]) -> bool:
        """A new section for a wanted language is worth a look, whatever the rest has shown."""
        misses = self.sections.get(section, 0)
        if misses >= _PROBES:
            return False
        is_promising = misses >= 0 and is_among(section, wanted)
        return not self.is_spent or is_promising

    def count(self, section: str, *, is_hit: bool) -> None:
        self.hits += is_hit
        self.misses += not is_hit
        if section and (section in self.sections or len(self.sections) < _MAX_SECTIONS):
            misses = self.sections.get(section, 0)
            self.sections[section] = -1 if is_hit or misses < 0 else misses + 1

    def count_redirect(self, url: str, location: str) -> None:
        """A link shortener earns by leading to many sites. One platform's own alias does not."""
        own, domain = (registered_domain(hostname(each)) for each in (url, location))
        if domain != own and _SHORT_LINK.fullmatch(target(url)):
            self.new_targets += self.last_target not in ("", domain)
            self.last_target = domain


def section_of(url: str) -> str:
    """The language that a URL names, as `en` in `/en-GB/about` or `/about?lang=en`, if any."""
    found = _SECTION.search(target(url).lower())
    return found[1] if found and found[1] in known_languages() else ""


def is_front_page(url: str) -> bool:
    return target(url) == "/"
