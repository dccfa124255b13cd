"""Tries withheld cookies on a URL that is turned away without them, as by a language chooser."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import msgspec

from archivecrawl.common.stand_ins.kinds import CONSENT
from archivecrawl.common.stand_ins.recognition import recognise
from archivecrawl.common.urls import origin, target
from archivecrawl.common.urls.way_back import has_way_back
from archivecrawl.fetch.cookies.preferences import is_gate, is_language, preferences_in
from archivecrawl.fetch.cookies.switches import location_of, name_and_value
from archivecrawl.items import Capture, is_unconfirmed
from archivecrawl.runtime.store import RunStore

_T = TypeVar("_T")

_SITES_IN_MEMORY = 2000
_OFFERS_PER_SITE = 6
_LINES_PER_OFFER = 10
_MAX_RECENT = 2000
#: An offer that has never helped is given up after so many trials.
_MAX_FAILURES = 4
#: One page may exist in one language only. So many in a row show that the site needs the cookie.
_SUCCESSES_TO_ADOPT = 3
_SENDABLE = re.compile(rb"[^\x00-\x1f\x7f]{1,4096}")
_FRONT_PAGE = re.compile(r"/(?:(?:index|default|home)(?:\.\w+)?/?)?(?:\?|$)", re.IGNORECASE)


class Offer(msgspec.Struct):
    """The cookies that were withheld from one response."""

    url: str
    #: The page that linked to it.
    via: str
    lines: list[str]
    failures: int = 0
    has_helped: bool = False
    #: Successes since a page last did without it.
    streak: int = 0

    @property
    def kind(self) -> set[str]:
        """The same for the links of one switch, whichever value they choose."""
        cookies = (name_and_value(line)[0] for line in self.set_cookies)
        return {*cookies, *(name for name, _ in preferences_in(self.url))}

    @property
    def set_cookies(self) -> list[bytes]:
        return [line.encode("latin-1") for line in self.lines]

    def added_to(self, header: bytes) -> bytes:
        """A Cookie header with these cookies, in place of any that have their names."""
        pairs = dict(map(name_and_value, [*filter(None, header.split(b"; ")), *self.set_cookies]))
        return "; ".join(f"{name}={value}" for name, value in pairs.items()).encode("latin-1")


@dataclass
class _Trial:
    #: The one being tried is first. None stands for the jar's own cookies.
    offers: list[Offer | None]
    #: The status and the Location with which the URL was turned away.
    refusal: tuple[int, str]


class Trials:
    """Remembers what was withheld on each site, and which URLs are being fetched again with it."""

    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._offers = lru_cache(_SITES_IN_MEMORY)(self._read)
        #: By URL: the latest offers, the trials under way, and the digests of seeds' pages.
        self._recent: dict[str, Offer] = {}
        self._trials: dict[str, _Trial] = {}
        self._seed_digests: dict[str, str] = {}

    def note_seed(self, capture: Capture) -> None:
        _remember(self._seed_digests, capture.url, capture.digest)

    def withhold(self, site: str, capture: Capture, lines: list[bytes]) -> None:
        latest = (line for line in lines[-_LINES_PER_OFFER:] if _SENDABLE.fullmatch(line))
        texts = [line.decode("latin-1") for line in latest]
        offer, offers = Offer(capture.url, capture.via, texts), self._offers(site)
        _remember(self._recent, capture.url, offer)
        if len(offers) < _OFFERS_PER_SITE and all(each.kind != offer.kind for each in offers):
            offers.append(offer)
            self._save(site)

    def is_on_trial(self, url: str) -> bool:
        return url in self._trials

    def offer_for(self, url: str) -> Offer | None:
        trial = self._trials.get(url)
        return trial.offers[0] if trial and trial.offers else None

    def needs_jar(self, url: str) -> bool:
        """Whether a switch is being tried with all the jar's cookies."""
        return url in self._trials and self._trials[url].offers[:1] == [None]

    def begin(self, site: str, capture: Capture, *, is_switch: bool, lacked_jar: bool) -> bool:
        """Takes an answer to an ordinary request. True if the URL is to be fetched again."""
        offers = self._offers(site)
        if not (offers or lacked_jar) or is_unconfirmed(capture.hops):
            return False
        if not self._is_turned_away(capture, offers, is_switch=is_switch):
            if capture.status == 200 and capture.mime == "text/html" and not is_switch:
                for offer in offers:
                    offer.streak = 0
            return False
        own = self._recent.get(capture.url) or self._recent.get(capture.via)
        others = [o for o in offers if o != own and (o.has_helped or o.failures < _MAX_FAILURES)]
        others.sort(key=lambda offer: (not offer.has_helped, not is_language(" ".join(offer.kind))))
        jar: list[Offer | None] = [None] if lacked_jar else []
        if location_of(capture) == capture.url:
            # A cookie bounce asks for the cookie that it has just set.
            queue = [own, *jar] if own and own.url == capture.url else jar
        elif capture.status == 200:
            queue = [*jar, *(offer for offer in others if is_language(" ".join(offer.kind)))]
        else:
            queue = [*jar, own, *others] if own else [*jar, *others]
        queue = [each for each in queue if not each or origin(each.url) == origin(capture.url)]
        if queue:
            _remember(self._trials, capture.url, _Trial(queue, _answer(capture)))
        return bool(queue)

    def conclude(self, site: str, capture: Capture) -> tuple[bool, Offer | None]:
        """Takes a trial's answer. Says whether to fetch again, and gives any offer to adopt."""
        trial, offers = self._trials[capture.url], self._offers(site)
        offer = trial.offers.pop(0) if trial.offers else None
        is_refused = self._is_turned_away(capture, offers, is_switch=False)
        helped = capture.status < 400 and not is_refused
        if offer:
            offer.failures += not helped
            offer.has_helped |= helped
            offer.streak += helped
        adopted = offer if offer and offer.streak >= _SUCCESSES_TO_ADOPT else None
        if adopted:
            offers.clear()
        self._save(site)
        # If no offer helps, what is archived must be the answer that comes without them.
        is_altered = offer is not None and _answer(capture) != trial.refusal
        if helped or not (trial.offers or is_altered):
            del self._trials[capture.url]
            return False, adopted
        return True, None

    def _is_turned_away(self, capture: Capture, offers: list[Offer], *, is_switch: bool) -> bool:
        if capture.status in (401, 403):
            return True
        if location := location_of(capture):
            if location == capture.url or has_way_back(location) or is_gate(target(location)):
                return True
            # A switch itself leads back to the page that it was on.
            pages = {url.partition("?")[0] for offer in offers for url in (offer.url, offer.via)}
            is_back = location.partition("?")[0] in pages or target(location) == "/"
            return is_back and not is_switch
        if is_switch:
            return bool(capture.exchange and recognise(capture.exchange, capture.url) == CONSENT)
        choosers = (self._seed_digests.get(offer.via) for offer in offers)
        return capture.digest in choosers and not _FRONT_PAGE.match(target(capture.url))

    def _read(self, site: str) -> list[Offer]:
        saved = self._store.get_state(f"withheld-cookies/{site}")
        return msgspec.json.decode(saved, type=list[Offer]) if saved else []

    def _save(self, site: str) -> None:
        self._store.put_state(f"withheld-cookies/{site}", msgspec.json.encode(self._offers(site)))


def _answer(capture: Capture) -> tuple[int, str]:
    return capture.status, location_of(capture)


def _remember(recent: dict[str, _T], url: str, value: _T) -> None:
    recent[url] = value
    if len(recent) > _MAX_RECENT:
        del recent[next(iter(recent))]
