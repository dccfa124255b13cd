"""Reads the cookie files that curl, wget and browsers' extensions write."""

import re
from http.cookiejar import Cookie
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.fetch.cookies.set_cookie import new_cookie
from archivecrawl.job.text import open_text

_HTTP_ONLY = "#HttpOnly_"
_FLAGS = {"true": True, "false": False}
_LAYOUT = "domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value, with tabs between"


def read_cookie_file(path: Path) -> list[Cookie]:
    cookies = []
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            text = line.lstrip().rstrip("\r\n").removeprefix(_HTTP_ONLY)
            try:
                if text and not text.startswith("#"):
                    cookies.append(_cookie(text))
            except (ValueError, KeyError, OverflowError):
                # The line is not shown, as it may hold a secret.
                raise JobError(f"{path}, line {number}: expected {_LAYOUT}.") from None
    return cookies


def _cookie(line: str) -> Cookie:
    # Pasting turns tabs into spaces, and editors strip the one before an empty value.
    fields = [field.strip() for field in line.split("\t" if "\t" in line else None, 6)]
    domain, subdomains, path, secure, expiry, name, value = [*fields, ""][:7]
    # wget writes any port after the domain, though a cookie is for all ports.
    domain = re.sub(r"^([^:]*):\d+$", r"\1", domain)
    host, is_shared = domain.lower().lstrip(".").encode("idna").decode(), _FLAGS[subdomains.lower()]
    expires = int(float(expiry or 0))
    return new_cookie(
        name=name,
        value=value,
        # The standard library knows a host without a dot by this name.
        domain=f"{host}.local" if "." not in host else f".{host}" if is_shared else host,
        domain_specified=is_shared and "." in host,
        domain_initial_dot=is_shared,
        path=path,
        path_specified=True,
        secure=_FLAGS[secure.lower()],
        expires=expires if expires > 0 else None,
        discard=False,
    )
