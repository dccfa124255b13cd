"""The cookies middleware, which costs a crawl nothing until it has a cookie."""

import os
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakSet

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from archivecrawl.common.stand_ins.kinds import BLOCK, CHECK
from archivecrawl.common.stand_ins.recognition import recognise
from archivecrawl.fetch.cookies.switches import (
    Switches,
    is_plain,
    name_and_value,
    switching_cookies,
    without_session,
)
from archivecrawl.fetch.cookies.trials import Trials
from archivecrawl.items import COOKIES, Capture, capture_of, is_from_seed
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.secrets.tracker import Secrets

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares import cookies

    from archivecrawl.fetch.cookies.handover import Handover
    from archivecrawl.fetch.cookies.jars import Jar, Jars

_HAS_COOKIES = "has-cookies"
#: Of a response's cookies, only the last so many are read. They would push the others out of a jar.
_MAX_COOKIES = 1000


class CookiesMiddleware(Component):
    """Runs Scrapy's own middleware on our jars, which are kept for the whole run."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        self._context = CrawlContext.of(crawler)
        self._has_cookies = bool(self._context.store.get_state(_HAS_COOKIES))
        self._switches, self._trials = Switches(), Trials(self._context.store)
        #: Whether each capture is isolated as a switch; and those that lacked some cookie for it.
        self._isolated: WeakKeyDictionary[Capture, bool] = WeakKeyDictionary()
        self._lacking: WeakSet[Capture] = WeakSet()

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture and COOKIES in capture.host_data and _uses_common_jar(request):
            self._handover.take(capture, jar := self._select_jar(request))
            self._save(jar)
        if not (self._has_cookies or request.cookies or _cookie_file(request)):
            return
        # FTP has no cookies, and an HTTP proxy would get them in clear.
        if request.url.startswith("ftp:"):
            return
        jar = self._select_jar(request)
        offer = self._trials.offer_for(request.url)
        if not (len(jar) or request.cookies or offer) or _has_operators_header(request):
            return
        self._stock.process_request(request)
        self._save(jar)
        if capture and self._is_isolated(capture) and not self._trials.needs_jar(request.url):
            header = request.headers.pop(b"Cookie", [b""])[0]
            if (rest := without_session(header)) != header:
                self._lacking.add(capture)
            request.headers.update({b"Cookie": rest} if rest else {})
        if offer:
            request.headers[b"Cookie"] = offer.added_to(request.headers.get(b"Cookie") or b"")

    def process_response(self, request: Request, response: Response) -> Response:
        capture, sets_cookies = capture_of(request), b"Set-Cookie" in response.headers
        if capture and is_from_seed(capture.hops):
            self._switches.note_seed(capture)
            self._trials.note_seed(capture)
        if not (sets_cookies or self._has_cookies):
            return response
        lines = response.headers.getlist(b"Set-Cookie")[-_MAX_COOKIES:]
        if lines and _is_from_check(capture, lines, self._select_jar(request)):
            lines = []
        if capture and is_plain(capture) and not request.meta.get("dont_merge_cookies"):
            is_again = self._judge(request, capture, lines)
        else:
            is_again = False
            self._keep(request, lines)
        if capture and _uses_common_jar(request):
            self._handover.leave(capture, self._select_jar(request))
        if capture and is_again:
            capture.put_back()
            raise capture.defer()
        return response

    def _judge(self, request: Request, capture: Capture, lines: list[bytes]) -> bool:
        """Keeps the cookies that switch nothing. True if the URL is to be tried with others."""
        from archivecrawl.fetch.cookies.jars import site_of

        site, trials = site_of(urlparse_cached(request).hostname or ""), self._trials
        if trials.is_on_trial(capture.url):
            # What comes back for a borrowed cookie may be that cookie again.
            self._keep(
                request,
                [] if trials.offer_for(capture.url) else self._sift(request, capture, lines)[0],
            )
            is_again, adopted = trials.conclude(site, capture)
            if adopted:
                self._keep(Request(adopted.url), adopted.set_cookies)
                capture.annotations.append("cookieAdopted")
            return is_again
        kept, withheld = self._sift(request, capture, lines)
        self._keep(request, kept)
        if withheld:
            capture.annotations.append("cookieWithheld")
            trials.withhold(site, capture, withheld)
            self._note_cookies()
        is_switch = bool(withheld or self._isolated.get(capture))
        lacked_jar = capture in self._lacking
        return trials.begin(site, capture, is_switch=is_switch, lacked_jar=lacked_jar)

    def _sift(
        self, request: Request, capture: Capture, lines: list[bytes]
    ) -> tuple[list[bytes], list[bytes]]:
        """The Set-Cookie lines to keep, and those to withhold."""
        if not lines:
            return [], []
        held = {cookie.name: cookie.value or "" for cookie in self._select_jar(request)}
        is_isolated = self._is_isolated(capture)
        withheld = switching_cookies(capture, lines, held, is_isolated=is_isolated)
        unwanted = set(withheld)
        return [line for line in lines if line not in unwanted], withheld

    def _is_isolated(self, capture: Capture) -> bool:
        """A logged-in site must get its session with every request."""
        if capture not in self._isolated:
            is_switch, secrets = self._switches.isolates(capture), Secrets.of(self._crawler)
            self._isolated[capture] = is_switch and capture.url not in secrets.sites
        return self._isolated[capture]

    def _keep(self, request: Request, lines: list[bytes]) -> None:
        if lines:
            jar = self._select_jar(request)
            response = Response(request.url, headers={"Set-Cookie": lines})
            self._stock.process_response(request, response)
            self._save(jar)

    def _select_jar(self, request: Request) -> "Jar":
        label = request.meta.get("cookiejar")
        jar = self._jars.get(urlparse_cached(request).hostname or "", label, _cookie_file(request))
        self._stock.jars.clear()
        self._stock.jars[label] = jar
        return jar

    def _save(self, jar: "Jar") -> None:
        if jar.is_changed:
            self._jars.save(jar)
            self._note_cookies()

    def _note_cookies(self) -> None:
        if not self._has_cookies:
            self._has_cookies = True
            self._context.store.put_state(_HAS_COOKIES, b"1")

    @cached_property
    def _handover(self) -> "Handover":
        from archivecrawl.fetch.cookies.handover import Handover

        return Handover(self._crawler)

    @cached_property
    def _jars(self) -> "Jars":
        from archivecrawl.fetch.cookies.jars import Jars

        return Jars(self._context)

    @cached_property
    def _stock(self) -> "cookies.CookiesMiddleware":
        # tldextract would download the Public Suffix List; a crawl contacts only what it crawls.
        os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
        from scrapy.downloadermiddlewares import cookies

        return cookies.CookiesMiddleware.from_crawler(self._crawler)


def _is_from_check(capture: Capture | None, lines: list[bytes], jar: "Jar") -> bool:
    """Whether a new cookie comes with a browser check or a block, which it might get us past.

    The extractor would say so too late, when the host's next request may have been sent.
    """
    if not (capture and capture.exchange):
        return False
    if {name_and_value(line)[0] for line in lines} <= {cookie.name for cookie in jar}:
        return False
    return recognise(capture.exchange, capture.url) in (CHECK, BLOCK)


def _uses_common_jar(request: Request) -> bool:
    """A spider may give a request another jar, which stays with its worker."""
    return request.meta.get("cookiejar") is None


def _cookie_file(request: Request) -> str:
    capture = capture_of(request)
    return capture.config.fetch.cookie_file if capture else ""


def _has_operators_header(request: Request) -> bool:
    """Whether the job sets a Cookie header, which Scrapy's middleware would replace."""
    capture = capture_of(request)
    return bool(capture and "cookie" in map(str.lower, capture.config.fetch.headers))
