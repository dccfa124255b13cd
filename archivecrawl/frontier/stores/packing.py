"""Writes an entry in few bytes, by leaving out what a store keeps beside it.

A packed entry is still an `Entry`'s JSON array, so a store can read a field by its place, and one
that format 1 stored whole, with its host, unpacks as it is.
"""

import msgspec

from archivecrawl.items import Entry

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Entry).decode
_DEFAULTS = msgspec.structs.astuple(Entry("", "", 0, 0, ""))
#: The ends of an array whose last fields have their defaults, longest first. The hops always stay.
_DEFAULT_ENDS = [
    b"," + _encode(_DEFAULTS[start:])[1:]
    for start in range(Entry.__struct_fields__.index("hops") + 1, len(_DEFAULTS))
]
#: These start a URL on the entry's own host by HTTPS, one by HTTP, a referrer in the entry's own
#: folder, and any other text that starts like one of those.
_MARKS = _HTTPS, _HTTP, _BESIDE, _VERBATIM = "/", ":", ".", "="
#: The commonest context changes places with the empty one.
_CONTEXTS = {"a/@href": "", "": "a/@href"}


def pack(entry: Entry, stored_key: str = "") -> bytes:
    """Leaves out the host, the priority and the cash; and the key, if the store keeps that."""
    url, via, host = entry.url, entry.via, entry.host
    rest = msgspec.structs.replace(entry, host="", priority=0, cash=0)
    rest.key = "" if entry.key == (stored_key or url) else entry.key
    rest.url = "" if url == stored_key else _short(url, host)
    folder = _folder(url)
    rest.via = _BESIDE + via[len(folder) :] if via.startswith(folder) else _short(via, host)
    rest.seed = _short(entry.seed, host)
    rest.context = _CONTEXTS.get(entry.context, entry.context)
    text = _encode(rest)
    for end in _DEFAULT_ENDS:
        if text.endswith(end):
            return text[: -len(end)] + b"]"
    return text


def unpack(
    packed: str | msgspec.Raw, host: str, priority: int, cash: float, stored_key: str = ""
) -> Entry:
    entry = _decode(packed)
    if not entry.host:
        entry.url = url = _whole(entry.url, host) or stored_key
        entry.key = entry.key or stored_key or url
        via = entry.via
        entry.via = _folder(url) + via[1:] if via.startswith(_BESIDE) else _whole(via, host)
        entry.seed = _whole(entry.seed, host)
        entry.context = _CONTEXTS.get(entry.context, entry.context)
    entry.host, entry.priority, entry.cash = host, priority, cash
    return entry


def _folder(url: str) -> str:
    return url[: url.rfind("/") + 1]


def _short(url: str, host: str) -> str:
    if url.startswith(start := f"https://{host}/"):
        return _HTTPS + url[len(start) :]
    if url.startswith(start := f"http://{host}/"):
        return _HTTP + url[len(start) :]
    return _VERBATIM + url if url.startswith(_MARKS) else url


def _whole(url: str, host: str) -> str:
    if not url.startswith(_MARKS):
        return url
    if url[0] == _VERBATIM:
        return url[1:]
    return f"{'https' if url[0] == _HTTPS else 'http'}://{host}/{url[1:]}"
