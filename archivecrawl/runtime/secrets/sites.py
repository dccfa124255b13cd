"""The sites that get a password, a key or a session from the crawl."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from archivecrawl.common.urls import authority, hostname
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.job import Job
from archivecrawl.job.secrets import secret_headers

_COOKIE_DOMAIN = re.compile(rb";\s*+domain\s*+=\s*+\.?([\w.-]++)", re.IGNORECASE)


class KnownSites(Struct):
    """The part of `SecretSites` that grows during a crawl, and is saved with it."""

    #: Hosts with their ports.
    authorities: set[str] = field(default_factory=set)
    #: Where those sites' cookies go, whatever the port: a host, or with a dot first, a domain.
    cookie_domains: set[str] = field(default_factory=set)
    #: The authorities for which the operator wrote `http://`.
    in_clear: set[str] = field(default_factory=set)


class SecretSites:
    """`url in sites` says that the crawl is logged in there, in the widest sense.

    That is so for a site with a login, credentials, cookies from a file or a secret header, and
    for any other host that such a site shares a cookie with.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self.known = KnownSites()
        self._has_headers = any(secret_headers(each.headers) for each in fetch_tables(job.config))
        for url in _written_sites(job.config):
            self.add(url)
            if url.startswith("http://"):
                self.allow_in_clear(url)
        for site in (site for override in job.config.overrides for site in override.match):
            if site.lower().startswith("http://"):
                self.allow_in_clear(site.lower())

    def __bool__(self) -> bool:
        return bool(self._has_headers or self.known.authorities or self.known.cookie_domains)

    def __contains__(self, url: str) -> bool:
        if not self:
            return False
        return (
            authority(url) in self.known.authorities
            or not self.known.cookie_domains.isdisjoint(_cookie_domains_of(hostname(url)))
            or (self._has_headers and bool(secret_headers(self._job.config_for(url).fetch.headers)))
        )

    def add(self, url: str) -> bool:
        """Returns whether the site is new."""
        return _added(self.known.authorities, [authority(url)])

    def add_cookie_domains(self, domains: Iterable[str]) -> bool:
        return _added(self.known.cookie_domains, domains)

    def share_cookies(self, url: str, set_cookies: Iterable[bytes]) -> bool:
        """Adds the hosts that a secret site's cookies will go to. Returns whether any is new."""
        name = hostname(url)
        written = (_COOKIE_DOMAIN.findall(cookie)[-1:] for cookie in set_cookies)
        domains = {f".{found[0].decode().lower()}" if found else name for found in written}
        # A cookie for a whole suffix, or for another site, goes nowhere.
        own = (each for each in domains if each in _cookie_domains_of(name))
        return self.add_cookie_domains(each for each in own if each == name or each.count(".") > 1)

    def allow_in_clear(self, url: str) -> bool:
        return _added(self.known.in_clear, [authority(url).removeprefix("www.")])

    def allows_in_clear(self, url: str) -> bool:
        """Whether the operator wrote `http://` for its host and port, with or without `www`."""
        return authority(url).removeprefix("www.") in self.known.in_clear

    def restore(self, saved: KnownSites) -> None:
        self.known.authorities |= saved.authorities
        self.known.cookie_domains |= saved.cookie_domains
        self.known.in_clear |= saved.in_clear


def fetch_tables(config: JobConfig) -> list[FetchConfig]:
    return [config.fetch, *(override.fetch for override in config.overrides)]


def _written_sites(config: JobConfig) -> Iterator[str]:
    for table in fetch_tables(config):
        yield from (credential.site for credential in table.credentials)
        yield from (url for login in table.logins for url in (login.url, login.prefix))


def _cookie_domains_of(name: str) -> list[str]:
    labels = name.split(".")
    return [name, *("." + ".".join(labels[start:]) for start in range(len(labels)))]


def _added(known: set[str], more: Iterable[str]) -> bool:
    before = len(known)
    known.update(more)
    return len(known) > before
