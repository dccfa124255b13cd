"""The server's side of HTTP Digest authentication (RFC 7616), with MD5 as in Heritrix."""

import hashlib
import hmac
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable
from urllib.parse import unquote
from urllib.request import parse_http_list, parse_keqv_list

_REALM = "archivecrawl"
_NONCE_SECONDS = 300
_FIELDS = ("username", "nonce", "uri", "nc", "cnonce", "response")


class Digest:
    """Makes challenges, and checks the answers against one password, whatever the user's name."""

    def __init__(self, password: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._password, self._clock = password, clock
        #: Signs each nonce, so that a client which has not signed in costs no memory.
        self._key = secrets.token_bytes(32)
        #: The right answers, each with the time after which its nonce has surely expired.
        self._used: OrderedDict[str, float] = OrderedDict()

    def challenge(self, *, stale: bool = False) -> str:
        """A value for `WWW-Authenticate`. `stale` has a client try the same password again."""
        nonce = self._signed(f"{int(self._clock())}-{secrets.token_hex(8)}")
        challenge = f'Digest realm="{_REALM}", nonce="{nonce}", qop="auth", algorithm=MD5'
        return f"{challenge}, stale=true" if stale else challenge

    def check(self, credentials: str, method: str, target: str) -> bool | None:
        """Whether the password was right. None if the answer is stale, and so was not judged.

        An answer is stale if its nonce is not a current one, or if it was made for another
        request. Clients send such answers after a redirect, and they are no guess at the password.
        """
        try:
            given = parse_keqv_list(parse_http_list(credentials))
            user, nonce, uri, count, cnonce, response = (given[name] for name in _FIELDS)
        except (ValueError, LookupError):
            return False
        self._forget_expired()
        # A client may spell the escapes differently in the request that it then sends.
        if unquote(uri) != unquote(target) or response in self._used or not self._is_current(nonce):
            return None
        secret, request = _md5(user, _REALM, self._password), _md5(method, uri)
        if not _is_same(response, _md5(secret, nonce, count, cnonce, "auth", request)):
            return False
        self._used[response] = self._clock() + _NONCE_SECONDS
        return True

    def _signed(self, text: str) -> str:
        return f"{text}.{hmac.digest(self._key, _as_sent(text), 'sha256')[:16].hex()}"

    def _is_current(self, nonce: str) -> bool:
        is_ours = _is_same(nonce, self._signed(nonce.partition(".")[0]))
        return is_ours and self._clock() < int(nonce.partition("-")[0]) + _NONCE_SECONDS

    def _forget_expired(self) -> None:
        while self._used and next(iter(self._used.values())) < self._clock():
            self._used.popitem(last=False)


def _md5(*parts: str) -> str:
    return hashlib.md5(_as_sent(":".join(parts))).hexdigest()


def _is_same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(_as_sent(given), _as_sent(wanted))


def _as_sent(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
