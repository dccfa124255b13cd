"""Finds secrets in WARCs that were written without masking, so that no package hands them on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import hostname
from archivecrawl.common.urls.parts import registered_domain, userinfo, without_userinfo
from archivecrawl.common.warc.blocks import split_message
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.common.warc.records import Record, records_at
from archivecrawl.job.archive.captures import read_warcinfo
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.secrets import HIDDEN, is_secret_header
from archivecrawl.job.state.runs import all_runs
from archivecrawl.runtime.secrets.values import passwords_in_body


def refuse_secrets(folder: JobFolder, warcs: list[Path], entries: Iterable[IndexEntry]) -> None:
    """Raises JobError if one of the WARCs, or its index, holds a password, a key or a session."""
    unmasked = {w.name: w for w in warcs if read_warcinfo(w).get("secrets") != "masked"}
    if not unmasked:
        return
    for entry in entries:
        if entry.filename in unmasked and passwords_in_body(entry.request_body.encode()):
            raise _error(folder.warcs / entry.filename, "a posted password", entry.url)
    logins = _Logins(run.settings() for run in all_runs(folder))
    for warc in unmasked.values():
        with records_at(warc, 0) as records:
            for record in records:
                if secret := _secret_in(record, logins):
                    raise _error(folder.warcs / warc.name, secret, record.uri("WARC-Target-URI"))


class _Logins:
    """What a job's runs logged in with, by the settings that they recorded."""

    def __init__(self, runs: Iterable[dict[str, Any]]) -> None:
        #: The names of the secret headers, in lower case.
        self.headers: set[bytes] = set()
        self._domains: set[str] = set()
        self._has_cookie_file = False
        for settings in runs:
            for table in (settings, *settings.get("overrides", ())):
                self._add(table.get("fetch", {}))

    def has_session_at(self, url: str) -> bool:
        """The settings do not say which hosts got a cookie file's cookies or a secret header."""
        return self._has_cookie_file or bool(self.headers) or _domain(url) in self._domains

    def _add(self, fetch: dict[str, Any]) -> None:
        self._has_cookie_file |= bool(fetch.get("cookie_file"))
        headers = fetch.get("headers", {}).items()
        self.headers |= {name.lower().encode() for name, value in headers if _is_hidden(value)}
        for login in (*fetch.get("logins", ()), *fetch.get("credentials", ())):
            self._domains |= {_domain(login[key]) for key in ("url", "site") if login.get(key)}


def _secret_in(record: Record, logins: _Logins) -> str:
    """Names the first secret in a record, if it has one."""
    url = record.uri("WARC-Target-URI")
    if ":" in userinfo(url):
        return "a password in its URL"
    if not record.is_http:
        return ""
    head, body = split_message(record)
    is_request = record.type == "request"
    for name in head.headers:
        is_key = is_request and (is_secret_header(name) or name in logins.headers)
        if is_key or (name in (b"cookie", b"set-cookie") and logins.has_session_at(url)):
            return f"the header {name.decode('latin-1').title()}"
    return "a posted password" if is_request and passwords_in_body(b"".join(body)) else ""


def _is_hidden(value: str) -> bool:
    return HIDDEN in value or "${" in value


def _domain(url: str) -> str:
    return registered_domain(hostname(url))


def _error(warc: Path, secret: str, url: str) -> JobError:
    return JobError(
        f"{warc} holds a secret: {secret}, in the capture of {without_userinfo(url)[:200]}. "
        "Whoever gets the package could use it. Move such WARCs out of the job, or change the "
        "passwords, end the sessions and run `archivecrawl package --include-secrets`."
    )
