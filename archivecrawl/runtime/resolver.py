"""Names to addresses: by `fetch.resolve`, then the hosts file, then DNS."""

import asyncio
import os
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.urls import hostname, resolve
from archivecrawl.items import is_address
from archivecrawl.job.config.fetch import FetchConfig

HOSTS_FILE = Path("/etc/hosts")


class Resolution(NamedTuple):
    """A name's addresses, and the answer that gave them."""

    addresses: list[str]
    #: The answer as the lines of a zone file.
    records: list[str]
    ttl: int = 0
    #: The address of the server that answered; or if none was asked, what was consulted.
    nameserver: str = ""
    source: str = ""


class Unresolved(Exception):
    """The name has no address."""


def overridden_address(name: str, config: FetchConfig) -> str | None:
    """What `fetch.resolve` says. The name itself beats a pattern; then the longest wins."""
    patterns = {_ascii(pattern): address for pattern, address in config.resolve.items()}
    matches = [pattern for pattern in patterns if fnmatchcase(name, pattern)]
    return patterns[max(matches, key=lambda p: ("*" not in p, len(p)))] if matches else None


def proxy_resolves_names(proxy: str | None) -> bool:
    """Whether a proxy, of a job or a request, is given names. `socks5:` is given addresses."""
    return _scheme_of(proxy) != "socks5" if proxy else False


def forbids_lookups(proxy: str) -> bool:
    """Whether no name may be looked up here for any purpose, as `socks5h:` promises."""
    return _scheme_of(proxy) == "socks5h"


def _scheme_of(proxy: str) -> str:
    return os.path.expandvars(proxy).partition("://")[0].lower()


def is_localhost(name: str) -> bool:
    """By RFC 6761, which gives the name its subdomains too."""
    return name.rstrip(".").rpartition(".")[2] == "localhost"


class DnsResolver:
    """Asks DNS itself, as the system resolver gives no records to archive."""

    async def resolve(self, name: str, config: FetchConfig) -> Resolution:
        if address := overridden_address(name, config):
            return _without_dns(name, [address], "resolve")
        if addresses := self._hosts.get(name.rstrip(".")):
            return _without_dns(name, addresses, "hostsFile")
        if is_localhost(name):
            return _without_dns(name, ["127.0.0.1", "::1"], "localhost")
        return await _ask_dns(name, config)

    @cached_property
    def _hosts(self) -> dict[str, list[str]]:
        hosts: defaultdict[str, list[str]] = defaultdict(list)
        text = HOSTS_FILE.read_text(errors="replace") if HOSTS_FILE.exists() else ""
        for line in text.lower().splitlines():
            address, *names = line.partition("#")[0].split() or [""]
            for name in names if is_address(address) else ():
                hosts[name].append(address)
        return hosts


def _ascii(pattern: str) -> str:
    if pattern.isascii():
        return pattern.lower()
    return hostname(resolve(f"http://{pattern}/") or "") or pattern


def _without_dns(name: str, addresses: list[str], source: str) -> Resolution:
    records = [f"{name.rstrip('.')}.\t0\tIN\t{'AAAA' if ':' in a else 'A'}\t{a}" for a in addresses]
    return Resolution(addresses, records, source=source)


async def _ask_dns(name: str, config: FetchConfig) -> Resolution:
    # Imported late, so that a crawl that needs no DNS starts sooner.
    from dns.asyncresolver import Resolver
    from dns.exception import DNSException
    from dns.nameserver import Do53Nameserver
    from dns.resolver import Answer

    try:
        resolver = Resolver(configure=not config.nameservers)
    except DNSException as error:
        raise Unresolved(type(error).__name__) from None
    if config.nameservers:
        places = (server.split("#") for server in config.nameservers)
        resolver.nameservers = [Do53Nameserver(host, int(port)) for host, port in places]
    resolver.lifetime = config.timeout
    # Only a bare name is looked for in the search domains, or a dead site could become a local one.
    outcomes = await asyncio.gather(
        *(resolver.resolve(name, kind, search="." not in name) for kind in ("A", "AAAA")),
        return_exceptions=True,
    )
    answers = [outcome for outcome in outcomes if isinstance(outcome, Answer)]
    if not answers:
        raise Unresolved(type(outcomes[0]).__name__)
    rrsets = [rrset for answer in answers for rrset in answer.response.answer]
    lines = (line for rrset in rrsets for line in rrset.to_text().splitlines())
    return Resolution(
        addresses=[record.address for answer in answers for record in answer],
        records=list(dict.fromkeys("\t".join(line.split(" ", 4)) for line in lines)),
        ttl=min(rrset.ttl for rrset in rrsets),
        nameserver=answers[0].nameserver or "",
    )
