"""The names in a directory's listing, which is laid out for people."""

import re

_UNIX = rb"(?P<kind>[-dl])[-a-zA-Z]{9}.{1,100}? \w{3} [ \d]?\d {1,2}(?:\d\d?:\d\d|\d{4}) "
_WINDOWS = rb"\d\d-\d\d-\d{2,4} ++\d\d:\d\d(?:[AP]M)? ++(?:<DIR> ++|\d++ )"
_LINE = re.compile(rb"^(?:%s|%s)(?P<name>[^\r\n]++)" % (_UNIX, _WINDOWS), re.MULTILINE)


def listed_names(listing: bytes) -> list[bytes]:
    """Those on lines like Unix's `ls -l` or Windows's `dir`."""
    return [
        line["name"].partition(b" -> ")[0] if line["kind"] == b"l" else line["name"]
        for line in _LINE.finditer(listing)
    ]
