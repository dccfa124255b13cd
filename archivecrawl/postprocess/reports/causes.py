"""Works out from log lines why a URL is missing from the archive, or incomplete."""

import re
from functools import cache, lru_cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote

from archivecrawl.common.stand_ins.kinds import KINDS, NOT_THE_SITE, kind_in
from archivecrawl.common.status import DISREGARDED, TO_LOGIN, Status
from archivecrawl.job.state.logs import CrawlLine

#: The annotation of a 304 that confirms an earlier capture.
NOT_MODIFIED = "duplicate:server-not-modified"

_MAX_REASON_LENGTH = 200
_ROBOTS_FAILURE = re.compile(r"robots\.txt:(-\d{1,4})\b")
#: Why a logged-in crawl left a URL alone.
_ACTION = re.compile(r"(?:^|,)(?:action:([a-z]+)|(logout))(?:,|$)")
_UNVERIFIED = re.compile(r"(?:^|,)err=unverified:([^,]*)")
_DAMAGE = {
    "lenTrunc": "cut short at the size limit",
    "timeTrunc": "cut short at the time limit",
    "disconnectTrunc": "cut short by the server",
    TO_LOGIN: "sent to the login form",
}


class Cause(NamedTuple):
    """Why a URL is missing or incomplete."""

    #: As in `Group`; or `action`, with the reason of a `LeftAlone`.
    kind: str
    reason: str


@cache
def meaning(status: int) -> str:
    if status in list(Status):
        return Status(status).meaning
    return HTTPStatus(status).phrase if status in list(HTTPStatus) else ""


def cause_of(line: CrawlLine) -> Cause | None:
    """None for a URL that was answered without an error, and stored whole."""
    status, words = line.status, line.annotations
    if kind := kind_in(words):
        return Cause(NOT_THE_SITE + kind, f"not the site, but {KINDS[kind].noun}")
    if status >= 400:
        return Cause("error", f"{status} {meaning(status)}".strip())
    if status > 0 and ("Trunc" in words or "unwritten:" in words or TO_LOGIN in words):
        return _damage(words)
    if status == HTTPStatus.NOT_MODIFIED and NOT_MODIFIED not in words:
        return Cause("incomplete", "304 Not Modified, with no earlier capture to stand for")
    if status > 0:
        return None
    if status == Status.BLOCKED_BY_SETTING and (action := _ACTION.search(words)):
        return Cause("action", action[1] or action[2])
    if fault := certificate_fault(line):
        reason = f"secret withheld, as the certificate could not be verified ({fault})"
        return Cause("failure", f"{reason}; see fetch.ca_file")
    # The count of attempts, as in `4t`, would split one cause into several.
    details = [unquote(word) for word in words.split(",") if word and not word[:-1].isdigit()]
    detail = _ROBOTS_FAILURE.sub(_in_words, ", ".join(details))[:_MAX_REASON_LENGTH]
    reason = meaning(status) or f"status {status}"
    return Cause(_kind(status, detail), f"{reason} ({detail})" if detail else reason)


def _in_words(failure: re.Match[str]) -> str:
    return f"robots.txt: {meaning(int(failure[1]))}"


def certificate_fault(line: CrawlLine) -> str:
    """What was wrong with the certificate, if that kept a request with a secret from being sent."""
    if line.status != Status.OTHER_PREREQUISITE_FAILED:
        return ""
    found = _UNVERIFIED.search(line.annotations)
    return unquote(found[1])[:_MAX_REASON_LENGTH] if found else ""


@lru_cache
def cause_of_rejection(rule: str) -> Cause:
    reason = f"{Status.OUT_OF_SCOPE.meaning} ({rule[:_MAX_REASON_LENGTH]})"
    return Cause("trap" if rule.startswith("trap:") else "scope", reason)


def _kind(status: int, detail: str) -> str:
    if status == Status.FORBIDDEN_BY_ROBOTS:
        return "robots"
    if status == Status.OUT_OF_SCOPE:
        return "trap" if "trap:" in detail else "scope"
    return "blocked" if status in DISREGARDED else "failure"


def _damage(annotations: str) -> Cause | None:
    for word in annotations.split(","):
        if word in _DAMAGE:
            return Cause("incomplete", _DAMAGE[word])
        if word.startswith("unwritten:"):
            return Cause("incomplete", f"not written ({unquote(word.partition(':')[2])})")
    return None
