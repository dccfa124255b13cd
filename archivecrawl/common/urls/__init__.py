"""URLs: resolved as a browser resolves them, and the keys that they are known by.

Except for `resolve`, everything here takes URLs that `resolve` has returned.
"""

from archivecrawl.common.urls.keys import seen_key
from archivecrawl.common.urls.parts import authority, hostname, origin, target
from archivecrawl.common.urls.patterns import UrlPattern
from archivecrawl.common.urls.resolve import (
    MAX_URL_LENGTH,
    UrlJoiner,
    escape_header,
    resolve,
    resolve_header,
)
from archivecrawl.common.urls.surt import PrefixSet, index_key, scope_surt, site_prefixes, surt_host

__all__ = [
    "MAX_URL_LENGTH",
    "PrefixSet",
    "UrlJoiner",
    "UrlPattern",
    "authority",
    "escape_header",
    "hostname",
    "index_key",
    "origin",
    "resolve",
    "resolve_header",
    "scope_surt",
    "seen_key",
    "site_prefixes",
    "surt_host",
    "target",
]
