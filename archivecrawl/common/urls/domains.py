"""Registered domains, by the Public Suffix List."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import TLDExtract


@lru_cache(maxsize=4096)
def registered_domain(name: str) -> str:
    """`example.co.uk` for `www.example.co.uk`. An address, or a public suffix, is its own."""
    name = name.rstrip(".")
    if ":" in name or name.rpartition(".")[2].isdecimal():
        return name
    # A suffix that the list does not know counts as one label.
    labels = _suffix_list()(name).suffix.count(".") + 2
    return ".".join(name.split(".")[-labels:])


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract  # slow to import

    # The packaged copy, so that nothing is downloaded; with the private suffixes, so that one blog
    # does not stand for all the others on its service.
    return TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)
