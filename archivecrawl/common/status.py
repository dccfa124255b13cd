"""Heritrix's status codes for outcomes without an HTTP status, and classes of statuses."""

from enum import IntEnum


class Status(IntEnum):
    """One of Heritrix's codes, with its `meaning` in words."""

    DNS_SUCCESS = 1, "name resolved"
    NOT_ATTEMPTED = 0, "not attempted"
    DNS_FAILED = -1, "name not resolved"
    CONNECT_FAILED = -2, "could not connect"
    CONNECTION_LOST = -3, "connection lost"
    TIMEOUT = -4, "timed out"
    RUNTIME_EXCEPTION = -5, "error in a processor"
    DNS_PREREQUISITE_FAILED = -6, "its host's name was not resolved"
    UNFETCHABLE = -7, "not a URL that can be fetched"
    DEFERRED = -50, "put back in its queue"
    ROBOTS_PREREQUISITE_FAILED = -61, "its host's robots.txt could not be fetched"
    OTHER_PREREQUISITE_FAILED = -62, "a prerequisite failed"
    OUT_OF_SCOPE = -5000, "out of scope"
    BLOCKED_BY_SETTING = -5001, "blocked by a setting"
    BLOCKED_BY_PROCESSOR = -5002, "blocked by a processor"
    FORBIDDEN_BY_ROBOTS = -9998, "forbidden by robots.txt"

    meaning: str

    def __new__(cls, code: int, meaning: str = "") -> "Status":
        status = int.__new__(cls, code)
        status._value_, status.meaning = code, meaning
        return status


#: The network was tried, and nothing came back.
UNANSWERED = frozenset(
    {Status.DNS_FAILED, Status.CONNECT_FAILED, Status.CONNECTION_LOST, Status.TIMEOUT}
)

#: Temporary errors. They are retried, and a URL whose last attempt gets one has failed.
TRY_LATER = frozenset({429, 502, 503, 504})
RETRIED = UNANSWERED | TRY_LATER

#: Left out on purpose, which is no failure.
DISREGARDED = frozenset(
    {
        Status.OUT_OF_SCOPE,
        Status.BLOCKED_BY_SETTING,
        Status.BLOCKED_BY_PROCESSOR,
        Status.FORBIDDEN_BY_ROBOTS,
    }
)

#: The site says that it has no such page.
GONE = frozenset({404, 410})

REDIRECTS = frozenset({301, 302, 303, 307, 308})
TEMPORARY_REDIRECTS = frozenset({302, 303, 307})
#: The annotation of a redirect that a new login might have prevented.
TO_LOGIN = "toLogin"
#: The annotation of a seed's temporary redirect that leads above the seed, and out of the scope.
DIVERTED = "diverted"

#: Follows `err=` for an `https:` URL whose port answers in plain text.
NOT_TLS = "notTls"

#: The rule that keeps a crawl off a URL that is taken down, and that URL's annotation.
TAKEN_DOWN = "takedown"

#: The purpose of a prerequisite that tests whether its host still serves us, and its annotation.
PROBE = "probe"

#: What a block or a rate limit answers with, in place of the site.
REFUSALS = TRY_LATER | {403}


def is_captured(status: int, stand_in: str) -> bool:
    """Whether the site itself answered, if only to say that it has no such page."""
    return status > 0 and status not in REFUSALS and not stand_in


def is_failure(status: int) -> bool:
    """Whether a URL with this final status was wanted, and got no answer or a temporary error."""
    return status in TRY_LATER or (status <= 0 and status not in DISREGARDED)


def meaning(status: int) -> str:
    return Status(status).meaning if status in list(Status) else f"status {status}"
