"""Parses a Set-Cookie header by RFC 6265, sections 5.1 to 5.3.

Python's own parser follows Netscape's older rules: it misreads many dates, takes the first of a
repeated attribute, and drops a cookie for one bad attribute.
"""

import re
from datetime import UTC, datetime
from functools import partial
from http.cookiejar import Cookie

from archivecrawl.items import is_address

_COOKIE_SIZE = 4096
_ATTRIBUTE_SIZE = 1024
_LONGEST_AGE = 2**40
_SPACE = " \t"
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_SECONDS = re.compile(r"-?[0-9]+")

#: A cookie holds text. A byte that is not ASCII is kept as a private-use character meanwhile.
_SHIFT = 0xF700
_STAND_INS = {byte: _SHIFT + byte for byte in range(0x80, 0x100)}
_STAND_IN = re.compile(rb"\xef[\x9e\x9f][\x80-\xbf]")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE_DELIMITERS = re.compile(r"[\t\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+")
#: A token of a date is the first of these parts that it fits and that is still missing.
_DATE_PARTS = {
    "time": re.compile(r"\d\d?:\d\d?:\d\d?(?!\d)", re.ASCII),
    "day": re.compile(r"\d\d?(?!\d)", re.ASCII),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"\d{2,4}(?!\d)", re.ASCII),
}

#: `Cookie` without the arguments that only RFC 2965 uses.
new_cookie = partial(
    Cookie, version=0, port=None, port_specified=False, comment=None, comment_url=None, rest={}
)


def parse_set_cookie(header: bytes, host: str, path: str, now: int) -> Cookie | None:
    """The cookie that a response from this host and path sets, or None if it is to be ignored.

    The cookie's domain starts with a dot if subdomains get the cookie too.
    """
    pair, *attributes = header.decode("latin-1").translate(_STAND_INS).split(";")
    name, value = _name_and_value(pair)
    if not name or "=" not in pair or len(name + value) > _COOKIE_SIZE or _CONTROL.search(header):
        return None
    given = _last_valid(attributes)
    domain = _domain(given.get("domain", "").removeprefix(".").lower(), host)
    if domain is None:
        return None
    has_path = given.get("path", "").startswith("/")
    if "max-age" in given:
        expires: int | None = now + max(0, min(int(given["max-age"]), _LONGEST_AGE))
    else:
        expires = parse_cookie_date(given.get("expires", ""))
    return new_cookie(
        name=name,
        value=value,
        domain=domain,
        domain_specified=domain.startswith("."),
        domain_initial_dot=False,
        path=given["path"] if has_path else path.rpartition("/")[0] or "/",
        path_specified=has_path,
        secure="secure" in given,
        expires=expires,
        discard=expires is None,
    )


def parse_cookie_date(text: str) -> int | None:
    """Seconds since 1970, or None if the text is no date. Any time zone is ignored."""
    found: dict[str, str] = {}
    for token in _DATE_DELIMITERS.split(text.lower()):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match[0]
                break
    if len(found) < len(_DATE_PARTS):
        return None
    year, month, day = int(found["year"]), _MONTHS.index(found["month"]) + 1, int(found["day"])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    hour, minute, second = map(int, found["time"].split(":"))
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return int(moment.timestamp()) if year > 1600 else None


def cookie_host(host: str) -> str:
    """A host's name in a jar. As in `http.cookiejar`, every such name has a dot."""
    if ":" in host:
        # One name serves for all IPv6 addresses, since each has a jar of its own.
        return "ipv6.invalid"
    return host if "." in host else f"{host}.local"


def as_sent(header: str) -> bytes:
    """A Cookie header from the jar, with the bytes that the server set."""
    return _STAND_IN.sub(lambda found: bytes([ord(found[0].decode()) - _SHIFT]), header.encode())


def _name_and_value(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(_SPACE), value.strip(_SPACE)


def _last_valid(attributes: list[str]) -> dict[str, str]:
    given = {}
    for name, value in map(_name_and_value, attributes):
        if len(value) <= _ATTRIBUTE_SIZE and _is_valid(name.lower(), value):
            given[name.lower()] = value
    return given


def _is_valid(name: str, value: str) -> bool:
    if name == "expires":
        return parse_cookie_date(value) is not None
    if name == "max-age":
        return bool(_SECONDS.fullmatch(value))
    return bool(value) or name != "domain"


def _domain(given: str, host: str) -> str | None:
    """None if the host may not set cookies for that domain. Scrapy refuses public suffixes."""
    has_subdomains = "." in given and not is_address(host)
    if has_subdomains and f".{host}".endswith(f".{given}"):
        return f".{given}"
    return cookie_host(host) if given in ("", host) else None
