"""The passwords, keys and session ids themselves, so that they are known wherever they turn up.

A site may repeat one in a page, a link or a redirect.
"""

import html
import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from archivecrawl.common.urls import hostname
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.secrets import HIDDEN, expand, has_variable, is_password_field, secret_headers
from archivecrawl.runtime.secrets.sites import fetch_tables

#: For each site so many names are remembered, and for each name its latest values.
_NAMES, _VALUES = 100, 4
_SESSION_COOKIE = re.compile(r"sess|sid\b|token|auth|log(?:ged_?)?in|jwt|remember|dokuwiki", re.I)
_RANDOM = re.compile(r"[A-Za-z0-9]{16,}")
_USER_FIELD = re.compile(r"user|name|log|mail|notand|^u$", re.I)
#: A value that is shorter counts only as a whole word, as it may occur in any encoded data.
_UNMISTAKABLE = 12
#: No login form is larger, and a request's body is read no further.
_MAX_BODY = 100_000
_PART = re.compile(r'; *name="([^"\r\n]*+)"(?:\r\n[^\r\n]++)*+\r\n\r\n([^\r\n]*+)')

Fields = list[tuple[str, str]]


def passwords_in_query(url: str) -> Fields:
    return _passwords(parse_qsl(url.partition("?")[2])) if "?" in url else []


class SecretValues:
    """The job's own secrets, and the latest that each site was sent or has set."""

    def __init__(self, config: JobConfig) -> None:
        self._configured = [each for value in _configured(config) for each in _spellings(value)]
        self._learned: defaultdict[str, dict[str, deque[list[bytes]]]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._configured or self._learned)

    def add(self, url: str, name: str, *values: str) -> None:
        """Remembers what was sent to a site, or came from it, under a name."""
        if not (spellings := [each for value in values for each in _spellings(value)]):
            return
        names = self._learned[_site(url)]
        names[name] = latest = names.pop(name, None) or deque(maxlen=_VALUES)
        if spellings not in latest:
            latest.append(spellings)
        if len(names) > _NAMES:
            del names[next(iter(names))]

    def add_header(self, url: str, name: str, value: str) -> None:
        # A Digest answer is good for one request, and holds nothing that is of use elsewhere.
        if not value.startswith("Digest "):
            self.add(url, name, value.rpartition(" ")[2])

    def add_cookie(self, url: str, cookie: str, *, is_http_only: bool = False) -> None:
        """Remembers a session cookie. Others hold text, such as a page's name, that must stay."""
        name, _, value = (part.strip(' \t"') for part in cookie.partition("="))
        is_session = bool(_SESSION_COOKIE.search(name))
        if is_session or is_http_only:
            parts = [part for part in _RANDOM.findall(unquote(value)) if not part.isdigit()]
            is_whole_secret = is_session and not value.isdigit() and value != "deleted"
            self.add(url, name, *([value, unquote(value)] if is_whole_secret else []), *parts)

    def of(self, *urls: str) -> list[bytes]:
        """The job's own and those of the URLs' sites, in every spelling, the longest first."""
        found = set(self._configured)
        for site in {_site(url) for url in urls if url} if self._learned else ():
            for latest in self._learned.get(site, {}).values():
                found.update(*latest)
        return sorted(found, key=len, reverse=True)


def looks_like_session(cookie: str) -> bool:
    """Whether `name=value` is more than a preference, such as a language."""
    name, _, value = cookie.partition("=")
    return bool(_SESSION_COOKIE.search(name)) or len(value) >= _UNMISTAKABLE


def without(data: bytes, values: Iterable[bytes]) -> bytes:
    """`data` with each of the values masked; the same object if it has none."""
    for value in values:
        if value not in data:
            continue
        if len(value) >= _UNMISTAKABLE:
            data = data.replace(value, HIDDEN.encode())
        else:
            word = rb"(?:(?<![A-Za-z0-9])|(?<=%%[0-9A-F]{2}))%s(?![A-Za-z0-9])" % re.escape(value)
            data = re.sub(word, HIDDEN.encode(), data)
    return data


def _site(url: str) -> str:
    return registered_domain(hostname(url))


def _configured(config: JobConfig) -> Iterator[str]:
    for table in fetch_tables(config):
        texts = [each.password for each in table.credentials]
        texts += [table.headers[name] for name in secret_headers(table.headers)]
        texts += re.findall(r"://[^/:]*:(.*)@", table.proxy)
        texts += [
            value
            for login in table.logins
            for name, value in login.fields.items()
            if is_password_field(name) or (has_variable(value) and not _USER_FIELD.search(name))
        ]
        for text in texts:
            try:
                yield from (expand(text), *map(expand, re.findall(r"\$\{\w+\}", text)))
            except KeyError:
                continue  # under the add-on the job's `[fetch]` is neither used nor checked


def _spellings(value: str) -> list[bytes]:
    """The encodings of a value. Empty for what could be a plain word or number, such as "admin"."""
    is_plain = value.isdigit() or (value.isalpha() and (value.islower() or value.istitle()))
    if len(value) < (16 if is_plain else 6):
        return []
    in_json = json.dumps(value)[1:-1]
    texts = {value, quote(value, safe=""), quote_plus(value), in_json, in_json.replace("/", r"\/")}
    texts |= {html.escape(value), html.escape(value).replace("&#x27;", "&#039;")}
    return sorted(text.encode(errors="replace") for text in texts)


def passwords_in_body(body: bytes) -> Fields:
    """The password fields in a body, read by its looks, as its declared type may be wrong."""
    return _passwords(fields_of(body)) if body else []


def fields_of(body: bytes) -> Fields:
    """The names and values in a form, whether it is URL-encoded, multipart or JSON."""
    text = body[:_MAX_BODY].decode(errors="replace").lstrip()
    if text.startswith("--"):
        return _PART.findall(text)
    if not text.startswith(("{", "[")):
        return parse_qsl(text)
    try:
        return list(_strings(json.loads(text), ""))
    except (ValueError, RecursionError):
        return []


def _passwords(fields: Fields) -> Fields:
    return [(name, value) for name, value in fields if value and is_password_field(name)]


def _strings(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
    elif isinstance(value, str):
        yield name, value
