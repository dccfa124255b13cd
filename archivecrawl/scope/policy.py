"""The scope: Heritrix's sequence of rules, asked from the last to the first."""

import logging
import re
from collections.abc import Iterable, Sequence
from itertools import chain

from archivecrawl.common.errors import JobError
from archivecrawl.common.recent import RECENT_URLS, RecentSet
from archivecrawl.common.urls import UrlPattern, authority, hostname, site_prefixes, target
from archivecrawl.common.urls.actions import is_file
from archivecrawl.common.urls.addresses import AddressRanges
from archivecrawl.common.urls.patterns import GIVEN_UP
from archivecrawl.common.urls.surt import reads_as_site
from archivecrawl.items import (
    LISTED_PAGES,
    LISTED_SITEMAP,
    TOO_OLD,
    Hop,
    hop_count,
    is_address,
    is_from_seed,
)
from archivecrawl.job.job import Job
from archivecrawl.job.plugins import load_class
from archivecrawl.job.seeds.line import SCHEMES
from archivecrawl.job.seeds.reader import read_prefix_file
from archivecrawl.job.state.amendments import Add, Amendment, Exclude, Unexclude
from archivecrawl.rules import Decision, Subject, build_rules
from archivecrawl.scope.linked_files import is_document_or_media
from archivecrawl.scope.prefixes import SurtPrefixes
from archivecrawl.scope.seed_redirects import is_above, is_same_site
from archivecrawl.scope.traps import url_trap

logger = logging.getLogger(__name__)

OUTSIDE = Decision(False, "outside")
#: An address is needed. Put the hosts of the URL and its referrer in `addresses`; ask again.
NEEDS_ADDRESS = Decision(False, "outside:address-unknown")
#: A plain link to an outside page, which `scope/languages.py` may yet refuse.
BY_LANGUAGE = Decision(True, "scope.languages")
#: Such a link on a page that is neither in scope nor in the language.
FOREIGN_REFERRER = Decision(False, "scope.languages:referrer")
ONE_PAGE_BEYOND = Decision(True, "scope.one_page_beyond")
LINKED_FILE = Decision(True, "scope.linked_files")
#: These accept an outside URL for the page that links to it.
BY_REFERRER = (BY_LANGUAGE, ONE_PAGE_BEYOND, LINKED_FILE)
NOT_MODIFIED_SINCE = Decision(False, "scope.lastmod_since")

SITEMAP_PATH = "/sitemap.xml"
#: In the context of a link that a seed lists. `scope/sitemaps.py` puts it there.
OF_SEED = " seed:"

#: Further embed hops allowed, by how a link's context starts. A stylesheet may import
#: another that names the fonts, a playlist lists playlists, and imports run deep.
_EXTRA_HOPS = {("js/import",): 10, ("css", "js/", "hls", "dash", "manifest"): 3}
#: The default of `max_hops` where no traps are learned.
_UNCHECKED_HOPS = 20
_TOO_FAR = "scope.max_hops:"
#: From a seed to a page that it lists: through a few indexes at most, and any redirects.
_LISTED_BY_SEED = re.compile("(?:R*+M){1,5}+R*+")
_EMBEDS = re.compile("[^LSM+0-9]*$")


class Scope:
    """Decides which URLs belong to the crawl. A user's scope overrides `decide`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.config = config = job.config.scope
        self.prefixes = SurtPrefixes(config.mode)
        #: Empty where nothing would judge the pages, as with another project's spider.
        self.languages = config.languages
        #: By host name, for the rules that need them; empty for a name that did not resolve.
        self.addresses: dict[str, Sequence[str]] = {}
        #: URLs that were accepted lately, and since the scope was last narrowed.
        self.admitted = RecentSet(RECENT_URLS)
        self._rules = build_rules(config.rules, "scope.rules", job.folder, self.prefixes.finder)
        #: If a rule names the `-` lines, they count only at that rule's place in the order.
        self._minus_lines_win = not any(
            condition.kind == "seeds" and "-" in condition.values
            for rule in config.rules
            for condition in (rule, *rule.where)
        )
        self._ranges = AddressRanges(config.ip_ranges) if config.ip_ranges else None
        self._excluded = [UrlPattern(pattern, if_given_up=True) for pattern in config.exclude]
        self._excluded_later: list[UrlPattern] = []
        self._included = [UrlPattern(text) for text in config.include if not reads_as_site(text)]
        #: Whether the frontier leaves the links that lead to nothing new. If not, only a low
        #: `max_hops` ends an endless calendar.
        self.are_traps_learned = bool(
            config.learn_traps and config.max_identical_pages and not job.config.frontier.use
        )
        sites = chain(config.domains, filter(reads_as_site, config.include))
        self.prefixes.add(f"+{prefix}" for site in sites for prefix in site_prefixes(site))
        #: The lines of `scope.prefix_files` that were left out.
        self.problems: list[str] = []
        for name in config.prefix_files:
            self.prefixes.add(read_prefix_file(job.folder.path / name, self.problems.append))

    def decide(self, subject: Subject) -> Decision:
        """Whether a link belongs to the crawl, and by which rule."""
        url = subject.url
        for pattern in self._excluded:
            if found := pattern.search(url):
                return _excluded_by(pattern, found)
        if self._minus_lines_win and (prefix := self.prefixes.rejecting_prefix(url)):
            return Decision(False, f"prefix:-{prefix}")
        if "ip" in self._rules.kinds:
            subject.addresses = self._addresses_of(url)
            if subject.addresses is None:
                return NEEDS_ADDRESS
        decision = self._rules.decide(subject) or self._reach(subject)
        if decision.accepted and (trap := url_trap(subject, self.config)):
            return Decision(False, trap)
        return decision

    def judge(self, subject: Subject) -> Decision:
        """Applies the rules that hold for every scope, then `decide`."""
        if subject.hops.endswith("P"):
            return Decision(True, "prerequisite")
        if not subject.url.startswith(SCHEMES):
            return Decision(False, "scheme")
        for pattern in self._excluded_later:
            if found := pattern.search(subject.url):
                return _excluded_by(pattern, found)
        if not subject.hops:
            return Decision(True, "seed")
        if not self.config.use:
            return self.decide(subject)
        try:
            accepted, rule = self.decide(subject)
        except Exception:
            logger.exception("The scope %s failed on %s", self.config.use, subject.url)
            return Scope.decide(self, subject)
        return Decision(bool(accepted), str(rule))

    def place_of(self, url: str, via: str, seed: str) -> Decision:
        """Whether a URL is in the scope for where it is, and not for how it was reached."""
        decision = self.judge(Subject(url, Hop.LINK.value, via, seed))
        return OUTSIDE if decision in BY_REFERRER else decision

    def amend(self, amendment: Amendment) -> None:
        """Follows a change to a run under way. An exclusion that is made then binds seeds too."""
        match amendment:
            case Add(seeds=lines):
                self.prefixes.add(lines)
                if any(line.startswith("-") for line in lines):
                    self.admitted.clear()
            case Exclude(pattern=pattern):
                self._excluded_later.append(UrlPattern(pattern, if_given_up=True))
                self.admitted.clear()
            case Unexclude(pattern=pattern):
                self._excluded_later = [p for p in self._excluded_later if p.pattern != pattern]

    def is_lasting(self, url: str, rejection: Decision) -> bool:
        """Whether a plain link's rejection holds for all plain links to its URL, from anywhere."""
        config = self.config
        if config.use or config.rules or config.one_page_beyond:
            return False
        if rejection == OUTSIDE and config.linked_files and is_document_or_media(url):
            return False
        if self.languages and rejection in (OUTSIDE, FOREIGN_REFERRER):
            return False
        return rejection != NEEDS_ADDRESS and not rejection.rule.startswith(_TOO_FAR)

    def _reach(self, subject: Subject) -> Decision:
        if subject.context == TOO_OLD:
            return NOT_MODIFIED_SINCE
        hops = subject.hops
        place = self._place(subject.url)
        # Where a seed redirects to is as near as the seed.
        most = self._max_hops(hops)
        is_near = hop_count(hops.lstrip("R")) <= most
        if place.accepted and is_near:
            return place
        if hops.endswith("R"):
            return Decision(True, "redirect")
        if hops.endswith("I") and target(subject.url) == SITEMAP_PATH:
            return Decision(is_near, "sitemap" if is_near else f"{_TOO_FAR}{most}")
        if most and OF_SEED in subject.context and _LISTED_BY_SEED.fullmatch(hops):
            is_page = subject.context.startswith(LISTED_PAGES)
            return Decision(True, "listed" if is_page else "sitemap")
        if self._is_transcluded(subject):
            return Decision(True, "embed")
        if place.accepted:
            return Decision(False, f"{_TOO_FAR}{most}")
        if is_near and hops.endswith("M") and self._is_own_sitemap(subject):
            return Decision(True, "sitemap")
        if is_near and self._may_be_linked_file(subject):
            page = self._place(subject.via)
            if page.accepted or self._is_on_seeds_page(subject):
                return LINKED_FILE
            place = NEEDS_ADDRESS if page == NEEDS_ADDRESS else place
        if self.config.one_page_beyond and is_near and hops.endswith("L"):
            # A seed's page is in scope even when it brings nothing else in.
            referrer = self._place(subject.via) if hops.lstrip("R") != "L" else None
            if referrer is None or referrer.accepted:
                return ONE_PAGE_BEYOND
            place = NEEDS_ADDRESS if NEEDS_ADDRESS in (place, referrer) else OUTSIDE
        if self.languages and is_near and place == OUTSIDE and _may_be_probed(subject):
            return BY_LANGUAGE
        return place

    def _max_hops(self, hops: str) -> int:
        # Only links are ever left, so a run of frames or guesses has the low limit too.
        is_checked = self.are_traps_learned and Hop.LINK in hops[-_UNCHECKED_HOPS:]
        is_given = "max_hops" in self.job.settings.get("scope", ())
        return self.config.max_hops if is_checked or is_given else _UNCHECKED_HOPS

    def _place(self, url: str) -> Decision:
        """Judges a URL by its location alone, however it was reached."""
        if prefix := self.prefixes.accepting_prefix(url):
            return Decision(True, f"prefix:{prefix}")
        for pattern in self._included:
            if pattern.search(url):
                return Decision(True, f"scope.include:{pattern.pattern}")
        if self._ranges and url:
            if (addresses := self._addresses_of(url)) is None:
                return NEEDS_ADDRESS
            if network := self._ranges.find(addresses):
                return Decision(True, f"scope.ip_ranges:{network}")
        return OUTSIDE

    def _is_transcluded(self, subject: Subject) -> bool:
        if subject.hops[-1] in "LSM":
            return False
        tail: str = _EMBEDS.findall(subject.hops)[0]
        allowed = self.config.max_embed_hops
        if allowed:
            allowed += next(
                (n for kinds, n in _EXTRA_HOPS.items() if subject.context.startswith(kinds)), 0
            )
        return len(tail) - tail.count("R") <= allowed and tail.count("X") <= 1

    def _is_own_sitemap(self, subject: Subject) -> bool:
        """A sitemap seldom lies under a seed's prefix, but may list the pages that do."""
        if (
            subject.context.startswith(LISTED_PAGES)
            or self.prefixes.mode_of(subject.seed) == "page"
        ):
            return False
        names = {hostname(url).removeprefix("www.") for url in (subject.via, subject.seed)}
        return len(names) == 1 or subject.context.startswith(LISTED_SITEMAP)

    def _may_be_linked_file(self, subject: Subject) -> bool:
        """Sites keep their files apart from their pages, as in `/uploads/`."""
        if not (self.config.linked_files and subject.hops.endswith("L") and subject.via):
            return False
        is_wanted = self.prefixes.mode_of(subject.seed) != "page"
        return (
            is_wanted
            and is_document_or_media(subject.url)
            and is_same_site(subject.via, subject.url)
        )

    def _is_on_seeds_page(self, subject: Subject) -> bool:
        """Whether the referrer is a page that a seed lists, or has moved to and not just above."""
        hops = subject.hops[:-1]
        if is_from_seed(hops):
            return bool(hops) and not is_above(subject.seed, subject.via, self.prefixes)
        return bool(_LISTED_BY_SEED.fullmatch(hops))

    def _addresses_of(self, url: str) -> Sequence[str] | None:
        name = hostname(url)
        return [name] if is_address(name) else self.addresses.get(name)


def _may_be_probed(subject: Subject) -> bool:
    """A file shows no language, so it is taken only from a page of its own host."""
    url = subject.url
    if not (subject.hops.endswith(Hop.LINK) and url.startswith("http")):
        return False
    return not is_file(url) or authority(url) == authority(subject.via)


def _excluded_by(pattern: UrlPattern, found: object) -> Decision:
    doubt = f":{GIVEN_UP}" if found is GIVEN_UP else ""
    return Decision(False, f"scope.exclude:{pattern.pattern}{doubt}")


def build_scope(job: Job, seeds: Iterable[str] = ()) -> Scope:
    """The job's scope, given its seeds as `read_seeds` returns them."""
    path = job.config.scope.use
    scope_class = load_class(path, "scope.use", job.folder, Scope) if path else Scope
    try:
        scope = scope_class(job)
    except Exception as error:
        if not path or isinstance(error, JobError):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise JobError(f'scope.use: cannot build "{path}": {cause}') from None
    scope.prefixes.add(seeds)
    return scope
