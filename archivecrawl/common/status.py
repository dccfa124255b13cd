"""Heritrix's status codes, for outcomes that have no HTTP status."""

from enum import IntEnum


class Status(IntEnum):
    DNS_SUCCESS = 1
    NOT_ATTEMPTED = 0
    DNS_FAILED = -1
    CONNECT_FAILED = -2
    CONNECTION_LOST = -3
    TIMEOUT = -4
    RUNTIME_EXCEPTION = -5
    DNS_PREREQUISITE_FAILED = -6
    UNFETCHABLE = -7
    DEFERRED = -50
    ROBOTS_PREREQUISITE_FAILED = -61
    OTHER_PREREQUISITE_FAILED = -62
    OUT_OF_SCOPE = -5000
    BLOCKED_BY_SETTING = -5001
    BLOCKED_BY_PROCESSOR = -5002
    FORBIDDEN_BY_ROBOTS = -9998

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Status.DNS_SUCCESS: "name resolved",
    Status.NOT_ATTEMPTED: "not attempted",
    Status.DNS_FAILED: "name not resolved",
    Status.CONNECT_FAILED: "could not connect",
    Status.CONNECTION_LOST: "connection lost",
    Status.TIMEOUT: "timed out",
    Status.RUNTIME_EXCEPTION: "error in a processor",
    Status.DNS_PREREQUISITE_FAILED: "its host's name was not resolved",
    Status.UNFETCHABLE: "not a URL that can be fetched",
    Status.DEFERRED: "put back in its queue",
    Status.ROBOTS_PREREQUISITE_FAILED: "its host's robots.txt could not be fetched",
    Status.OTHER_PREREQUISITE_FAILED: "a prerequisite failed",
    Status.OUT_OF_SCOPE: "out of scope",
    Status.BLOCKED_BY_SETTING: "blocked by a setting",
    Status.BLOCKED_BY_PROCESSOR: "blocked by a processor",
    Status.FORBIDDEN_BY_ROBOTS: "forbidden by robots.txt",
}

#: The network was tried, and nothing came back.
UNANSWERED = frozenset(
    {Status.DNS_FAILED, Status.CONNECT_FAILED, Status.CONNECTION_LOST, Status.TIMEOUT}
)

#: Answers that say "not now". They are retried, and a URL that ends with one has failed.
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

REDIRECTS = frozenset({301, 302, 303, 307, 308})
TEMPORARY_REDIRECTS = frozenset({302, 303, 307})
#: The annotation of a redirect that a new login might have prevented.
TO_LOGIN = "toLogin"
#: The annotation of a seed's temporary redirect that leads above the seed, and out of the scope.
DIVERTED = "diverted"

#: What a block or a rate limit answers with, in place of the site.
REFUSALS = TRY_LATER | {403}


def is_captured(status: int) -> bool:
    """Whether the site itself answered, if only to say that it has no such page."""
    return status > 0 and status not in REFUSALS


def is_failure(status: int) -> bool:
    """Whether a URL that ended so was wanted, and got no answer or only "not now"."""
    return status in TRY_LATER or (status <= 0 and status not in DISREGARDED)


def meaning(status: int) -> str:
    return Status(status).meaning if status in list(Status) else f"status {status}"
