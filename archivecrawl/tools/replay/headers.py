"""Which headers pass between the browser and pywb, and the policy that confines archived pages."""

from collections.abc import Iterable, Iterator, Mapping

from archivecrawl.tools.replay.grants import Grant

#: No pop-ups and no navigation of the top frame, since no policy limits where those lead.
SANDBOX = "allow-scripts allow-forms allow-downloads"

#: Cookie and Authorization are not here, so pywb never sees the console's.
_TO_PYWB = (
    *("accept", "accept-encoding", "content-type", "host", "range", "referer", "user-agent"),
    *("x-pywb-requested-with", "x-requested-with"),
)
#: Most other headers, such as Set-Cookie, Clear-Site-Data and Report-To, instruct the browser.
_FROM_PYWB = (
    *("accept-ranges", "content-disposition", "content-encoding", "content-language"),
    *("content-length", "content-range", "content-type"),
)


def to_pywb(headers: Mapping[str, str], grant: Grant, *, is_secure: bool) -> dict[str, str]:
    passed = {name: headers[name] for name in _TO_PYWB if name in headers}
    if is_secure or headers.get("x-forwarded-proto") == "https":
        passed["x-forwarded-proto"] = "https"
    return passed | {"x-forwarded-prefix": grant.prefix}


def from_pywb(
    headers: Iterable[tuple[str, str]], grant: Grant, host: str
) -> Iterator[tuple[str, str]]:
    """The headers of a replayed response that the browser may be given."""
    own = tuple(f"{start}{grant.prefix}/" for start in ("", f"http://{host}", f"https://{host}"))
    for name, value in ((name.lower(), value) for name, value in headers):
        # Scripts read a site's own headers, but a proxy would obey such as X-Accel-Redirect.
        is_sites_own = name.startswith("x-") and grant.is_own_host(host)
        is_passed = name in _FROM_PYWB or (is_sites_own and not name.startswith("x-archive-"))
        if value.isprintable() and (is_passed or (name == "location" and value.startswith(own))):
            yield name, value


def confinement(grant: Grant, host: str) -> dict[str, str]:
    """The headers of every response of replay.

    Under any host name but its own, a page shares its origin with the viewer or the console. The
    sandbox then gives it an opaque origin instead, which has no cookies and no storage.
    """
    source = grant.source(host)
    sandbox = f"{SANDBOX} allow-same-origin" if grant.is_own_host(host) else SANDBOX
    return {
        "Content-Security-Policy": (
            f"default-src {source} 'unsafe-inline' 'unsafe-eval' data: blob:; "
            f"form-action {source}; sandbox {sandbox}"
        ),
        # For what the policy above does not cover: WebRTC, preconnections and DNS look-ups.
        "Connection-Allowlist": "(response-origin); redirects=allow",
        "X-DNS-Prefetch-Control": "off",
        # To a page with an opaque origin, its own fonts and data are foreign.
        "Access-Control-Allow-Origin": "null",
        "Access-Control-Allow-Credentials": "true",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }
