"""Learns which of a host's parameters hold a session id, and which a real id that looks like one.

URLs that differ only in a session id give the same page, and most of its links have a fresh one.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from archivecrawl.common.urls import authority, target
from archivecrawl.frontier.traps.novelty import SeenContent
from archivecrawl.frontier.traps.patience import Account
from archivecrawl.items import Capture, Entry, Hop

_TOKEN = re.compile(
    r"(?:[?&;/]([\w.-]{1,40}+)=|/)(?=[\w,.%~-]{0,200}?\d)([\w,.%~-]{8,200}+)(?![^&;/?])", re.ASCII
)
#: The name of a token that is a segment of the path.
_IN_PATH = "/"
#: How many pages must come again under new tokens, and what one that is new makes up for.
_PATIENCE, _EARNED, _MOST_SAVED = 4, 20, 200
_MAX_NAMES = 10
_LINKS_READ = 200


class _Token(NamedTuple):
    name: str
    value: str
    #: The URL's path and query without it.
    rest: str


def learn(
    accounts: dict[str, Account], seen: SeenContent, capture: Capture, *, is_new: bool
) -> bool:
    """Counts a page. Returns whether it shows that a supposed session id is a real one."""
    was_wrong = False
    for token in _tokens(capture.url):
        if seen.add(capture.entry.host, token.rest):
            continue
        if token.name not in accounts and len(accounts) >= _MAX_NAMES:
            continue
        if is_new:
            account = accounts.setdefault(token.name, Account())
            was_wrong |= account.debt >= _PATIENCE
            account.earn(_EARNED, _PATIENCE, _MOST_SAVED)
        elif _is_renewed(token, capture):
            accounts.setdefault(token.name, Account()).debt += 1
    return was_wrong


def repeated_by(accounts: dict[str, Account], seen: SeenContent, entry: Entry) -> str:
    """The session parameter that is all that a URL differs in from a fetched one, if any."""
    for token in _tokens(entry.url):
        account = accounts.get(token.name)
        if account and seen.has(entry.host, token.rest) and not account.allows(_PATIENCE):
            return token.name
    return ""


def _is_renewed(asked: _Token, capture: Capture) -> bool:
    links = (link for link in capture.links[:_LINKS_READ] if link.hop is Hop.LINK)
    own = [link.url for link in links if authority(link.url) == capture.entry.host]
    tokens = (token for url in own for token in _tokens(url) if token.name == asked.name)
    fresh = Counter(token.value for token in tokens if token.value != asked.value)
    return max(fresh.values(), default=0) >= max(len(own) / 2, 2)


def _tokens(url: str) -> Iterator[_Token]:
    written = target(url)
    for found in _TOKEN.finditer(written):
        rest = f"{written[: found.start(2)]}\0{written[found.end(2) :]}"
        yield _Token(found[1] or _IN_PATH, found[2], rest)
