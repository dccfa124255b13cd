"""`scope.languages`: probes linked outside hosts, and crawls them while they are in the language.

The scope accepts any plain link to an outside page. What a host's pages have shown is in its host
data, which only the worker that holds its queue has. So the URLs that are not worth fetching are
stopped on their way out of the queue.
"""

from msgspec.structs import replace
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from archivecrawl.common.languages import is_among
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import authority, origin
from archivecrawl.items import (
    AttemptAborted,
    Capture,
    Hop,
    Link,
    Status,
    capture_of,
    is_frame,
    is_from_seed,
)
from archivecrawl.job.state.logs import FOREIGN, IN_LANGUAGE, NO_LANGUAGE, OTHER_LANGUAGE
from archivecrawl.rules import Decision, Subject
from archivecrawl.runtime.component import Component, Shared
from archivecrawl.scope.address_lookup import AddressLookup
from archivecrawl.scope.language_credit import LanguageCredit, is_front_page, section_of
from archivecrawl.scope.moved_sites import is_moving
from archivecrawl.scope.policy import BY_LANGUAGE, FOREIGN_REFERRER, NEEDS_ADDRESS
from archivecrawl.scope.requests import scope_of
from archivecrawl.scope.seed_redirects import is_respelling

FOREIGN_HOST = Decision(False, FOREIGN)
#: The context of a page's link to its translation into a wanted language.
_TRANSLATION = "language/hreflang"
_MAX_FRAMES = 6


class LanguageProbes(Shared):
    """Decides which outside pages are fetched, and which of their links are followed."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._scope = scope_of(crawler)
        self._wanted = self._scope.languages
        self._address_lookup = AddressLookup(self._scope)
        #: The hosts, and the hosts with a section, that this worker has lately had to refuse.
        self._refused = RecentSet()

    async def admit(self, capture: Capture) -> None:
        """Marks a capture that is outside, and refuses a probe that its host has no credit for."""
        entry, scope = capture.entry, self._scope
        if (place := scope.place_of(entry.url, entry.via, entry.seed)) == NEEDS_ADDRESS:
            await self._address_lookup.look_up([entry.url, entry.via])
            place = scope.place_of(entry.url, entry.via, entry.seed)
        capture.is_outside = not place.accepted
        capture.is_language_probe = capture.is_outside and self._is_probe(capture)
        if not capture.is_language_probe:
            if capture.is_outside and is_frame(entry):
                # The host's next URL waits for this frame too, since it may earn the credit.
                capture.host_data_updates |= LanguageCredit.of(capture.host_data).as_host_data()
            return
        credit, section = LanguageCredit.of(capture.host_data), self._section(capture)
        is_own = authority(entry.via) == entry.host
        is_due = is_front_page(entry.url) or (is_own and entry.hops.endswith(Hop.REDIRECT))
        if not (is_due or credit.allows(section, self._wanted)):
            self._refused.add(_place(entry.url))
            scope.admitted.discard(entry.url)
            raise AttemptAborted(Status.OUT_OF_SCOPE, FOREIGN)
        # A fetch that fails is never read, so it is counted now. An update also keeps the host's
        # next URL waiting until this one has been judged.
        if not (is_own and credit.hits):
            credit.count(section, is_hit=False)
        capture.host_data_updates |= credit.as_host_data()

    def read(self, capture: Capture) -> None:
        """Counts an outside page for its host, and drops the links of a probe that missed."""
        language, is_hit = capture.text_language, self._is_hit(capture)
        if language:
            capture.annotations.append((IN_LANGUAGE if is_hit else OTHER_LANGUAGE) + language)
        elif capture.is_language_probe:
            capture.annotations.append(NO_LANGUAGE)
        if not (is_hit or capture.is_language_probe):
            return
        credit, host = LanguageCredit.of(capture.host_data), capture.entry.host
        is_new_host = not credit.hits
        redirects = [link for link in capture.links if link.hop is Hop.REDIRECT]
        # A picture or a page without words, on a site in the language, is a part of that site.
        is_part = not (is_new_host or language) and authority(capture.via) == host
        is_free = (is_part and capture.hops.endswith(Hop.LINK)) or any(
            authority(link.url) == host and is_respelling(capture.url, link.url)
            for link in redirects
        )
        if is_hit or not is_free:
            credit.count(self._section(capture), is_hit=is_hit)
        for link in redirects:
            credit.count_redirect(capture.url, link.url)
        capture.host_data_updates |= credit.as_host_data()
        looks_further = is_new_host and not (redirects or capture.stand_in)
        if is_hit:
            self._refused.discard(host)
        elif not is_part:
            capture.is_foreign = True
            capture.links[:] = self._ways_in(capture) if looks_further else redirects
        if looks_further:
            capture.links.append(Link(f"{origin(capture.url)}/", Hop.LINK, "language/front-page"))

    def judge(self, capture: Capture, link: Link) -> Decision:
        """The last word on a link that only `scope.languages` accepts."""
        if link.context == _TRANSLATION and authority(link.url) == capture.entry.host:
            return BY_LANGUAGE
        is_own, is_hit = authority(link.url) == capture.entry.host, self._is_hit(capture)
        is_menu = is_own and is_frame(capture.entry) and not capture.text_language
        leads_on = is_hit or is_menu or link.context.startswith("language/")
        if not (leads_on or self._is_national(capture)):
            return FOREIGN_REFERRER
        if _place(link.url) in self._refused and not is_front_page(link.url):
            return BY_LANGUAGE if is_own and not section_of(link.url) else FOREIGN_HOST
        return BY_LANGUAGE

    def _is_hit(self, capture: Capture) -> bool:
        return is_among(capture.text_language, self._wanted)

    def _is_national(self, capture: Capture) -> bool:
        """Whether a page is a seed, or in the scope whatever its language."""
        entry = capture.entry
        if entry.is_seed or capture.from_frontier:
            return entry.is_seed or not capture.is_outside
        return self._scope.place_of(capture.url, entry.via, entry.seed).accepted

    def _is_probe(self, capture: Capture) -> bool:
        """Whether nothing but its language could bring an outside URL into the crawl."""
        entry = capture.entry
        if not entry.hops.endswith(Hop.REDIRECT):
            return self._scope.judge(Subject.of_entry(entry)) == BY_LANGUAGE
        if is_from_seed(entry.hops) or is_moving(entry):
            return False
        is_of_link = entry.hops.rstrip(Hop.REDIRECT).endswith(Hop.LINK)
        return is_of_link and not self._scope.place_of(entry.via, "", entry.seed).accepted

    def _section(self, capture: Capture) -> str:
        is_translation = capture.entry.context == _TRANSLATION
        return self._wanted[0] if is_translation else section_of(capture.url)

    def _ways_in(self, capture: Capture) -> list[Link]:
        """A frameset's frames, or the link most likely to lead from a splash page to the site."""
        if frames := list(filter(is_frame, capture.links)):
            return frames[:_MAX_FRAMES]
        if capture.translation:
            return [Link(capture.translation, Hop.LINK, _TRANSLATION)]
        own = [
            link
            for link in capture.links
            if link.hop is Hop.LINK
            if authority(link.url) == capture.entry.host and link.url != capture.url
        ]
        named = [link for link in own if is_among(section_of(link.url), self._wanted)]
        ways = named or ([] if capture.text_language else own)
        return [replace(link, context="language/entrance") for link in ways[:1]]


class LanguageMiddleware(Component):
    """Passes each URL to `LanguageProbes` before its host is looked up or asked for robots.txt."""

    def __init__(self, crawler: Crawler) -> None:
        if not scope_of(crawler).languages:
            raise NotConfigured
        self._probes = LanguageProbes.of(crawler)

    async def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if not (capture and capture.from_frontier):
            return
        if not (capture.entry.is_prerequisite or capture.entry.is_render):
            await self._probes.admit(capture)


def _place(url: str) -> str:
    return f"{authority(url)} {section_of(url)}".rstrip()
