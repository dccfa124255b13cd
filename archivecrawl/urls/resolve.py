"""From a reference, as written, to the URL that a browser would request."""

import re

from ada_url import join_url

_NOT_ASCII = re.compile(rb"[\x80-\xff]")


def resolve(reference: str, base: str = "about:blank") -> str | None:
    """The absolute URL, in ASCII and without its fragment; None if a browser would find none."""
    try:
        return join_url(base, reference).partition("#")[0]
    except ValueError:
        return None


def resolve_header(value: bytes, base: str) -> str | None:
    """Resolves a header such as Location. Raw bytes are escaped, whatever they spell."""
    return resolve(_NOT_ASCII.sub(lambda byte: b"%%%02X" % byte[0][0], value).decode(), base)
