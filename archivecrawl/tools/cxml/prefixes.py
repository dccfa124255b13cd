"""Lists of SURT prefixes, as rules and sheets give them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from archivecrawl.common.units import listed
from archivecrawl.common.urls.surt import literal_prefix
from archivecrawl.job.seeds.line import bare, directive
from archivecrawl.tools.cxml.translation import Source

#: A longer list goes into a file of its own, to keep job.toml readable.
_MAX_INLINE = 25
_EVERY_SITE = "http://("


def surt_prefix(text: str) -> str | None:
    """A prefix that is written as a SURT. One that ends before the host covers every site."""
    text = text.strip()
    return _EVERY_SITE if _EVERY_SITE.startswith(text) else literal_prefix(text)


@lru_cache(maxsize=16)
def read_prefixes(text: str, extent: str = "mode") -> tuple[tuple[str, ...], str]:
    """The prefixes in a rule's list, and what to say of the lines that are none.

    With the `extent` "host" or "subdomains", each prefix is widened as by OnHostsDecideRule or
    OnDomainsDecideRule.
    """
    prefixes, bad = [], []
    for number, line in enumerate(text.splitlines(), start=1):
        if not (line := bare(line)):
            continue
        try:
            if line.startswith("-"):
                raise ValueError  # Heritrix heeds such a line only among the seeds
            if literal := surt_prefix(line.removeprefix("+")):
                prefixes.append(literal)
            else:
                prefixes += [each[1:] for each in directive(f"+{line.removeprefix('+')}")]
        except ValueError:
            bad.append(f"{number} ({line[:100]})")
    widened = tuple(dict.fromkeys(_widened(prefix, extent) for prefix in prefixes))
    return widened, f"these lines are no hosts, URLs or SURTs: {listed(bad)}" if bad else ""


def prefix_test(source: Source, prefixes: Iterable[str]) -> dict[str, Any]:
    """The keys of a rule that tests for these prefixes."""
    if len(values := list(prefixes)) <= _MAX_INLINE:
        return {"values": values}
    return {"file": source.attach("surts", "".join(f"+{prefix}\n" for prefix in values))}


def _widened(prefix: str, extent: str) -> str:
    host = prefix.partition(")")[0]
    is_name = "," in host and ":" not in host.partition("(")[2]
    if extent == "mode" or prefix == _EVERY_SITE or (not is_name and host == prefix):
        return prefix
    if extent == "host" or not is_name:
        return f"{host.rstrip(',')}{',' * is_name})"
    return host.removesuffix("www,") if host.endswith(",www,") else host
