"""Reads and answers HTTP's Basic (RFC 7617) and Digest (RFC 7616) challenges."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from secrets import token_hex

from archivecrawl.fetch.http.route import basic

_MAX_HEADER = 8192
#: A scheme, or one of its parameters.
_PART = re.compile(rb'([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')
_ESCAPED = re.compile(rb"\\(.)")
_SPECIAL = re.compile(rb'["\\]')
#: The weakest first.
_HASHES = {b"md5": "md5", b"sha-256": "sha256", b"sha-512-256": "sha512_256"}


@dataclass
class Challenge:
    scheme: bytes
    parameters: dict[bytes, bytes] = field(default_factory=dict)
    uses: int = field(default=0, compare=False)

    @property
    def strength(self) -> int:
        """Zero if it is not one that we can answer."""
        if self.scheme != b"digest":
            return int(self.scheme == b"basic")
        offered = self.parameters.get(b"qop", b"auth").lower().replace(b",", b" ").split()
        if self._hash not in _HASHES or b"nonce" not in self.parameters or b"auth" not in offered:
            return 0
        return 2 + list(_HASHES).index(self._hash)

    @property
    def is_stale(self) -> bool:
        return self.parameters.get(b"stale", b"").lower() == b"true"

    def answer(self, user: bytes, password: bytes, method: bytes, target: bytes) -> bytes:
        """The value of an Authorization header."""
        if self.scheme == b"basic":
            return basic(user, password)
        self.uses += 1
        given = self.parameters
        realm, nonce = given.get(b"realm", b""), given[b"nonce"]
        count, own_nonce = b"%08x" % self.uses, token_hex(16).encode()
        key = self._digest(user, realm, password)
        if given.get(b"algorithm", b"").lower().endswith(b"-sess"):
            key = self._digest(key, nonce, own_nonce)
        quoted = {b"username": user, b"realm": realm, b"nonce": nonce, b"uri": target}
        bare = {b"algorithm": given[b"algorithm"]} if b"algorithm" in given else {}
        protection: tuple[bytes, ...] = ()
        if b"qop" in given:
            protection = count, own_nonce, b"auth"
            quoted[b"cnonce"] = own_nonce
            bare |= {b"qop": b"auth", b"nc": count}
        quoted[b"response"] = self._digest(key, nonce, *protection, self._digest(method, target))
        if b"opaque" in given:
            quoted[b"opaque"] = given[b"opaque"]
        parts = [b'%s="%s"' % (name, _SPECIAL.sub(rb"\\\g<0>", v)) for name, v in quoted.items()]
        return b"Digest " + b", ".join(parts + [b"%s=%s" % pair for pair in bare.items()])

    @property
    def _hash(self) -> bytes:
        return self.parameters.get(b"algorithm", b"md5").lower().removesuffix(b"-sess")

    def _digest(self, *parts: bytes) -> bytes:
        hashed = hashlib.new(_HASHES[self._hash], b":".join(parts), usedforsecurity=False)
        return hashed.hexdigest().encode()


def best_challenge(headers: Iterable[bytes]) -> Challenge | None:
    """The strongest that we can answer, of those in a response's WWW-Authenticate headers."""
    challenges: list[Challenge] = []
    for part in _PART.finditer(b",".join(headers)[:_MAX_HEADER]):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            challenges.append(Challenge(name.lower()))
        elif challenges:
            value = bare if quoted is None else _ESCAPED.sub(rb"\1", quoted)
            challenges[-1].parameters[name.lower()] = value
    return max((c for c in challenges if c.strength), key=lambda c: c.strength, default=None)
