"""When two URLs count as the same one."""

import re

_PATH_SESSION = re.compile(
    r";jsessionid=[\w.!+-]+|/\((?:[a-z]\([0-9a-z]{24}\))+\)(?=/)", re.IGNORECASE
)
# `sid` often names an article, so it counts only with a value that no counter would have.
_QUERY_SESSION = re.compile(
    r"(?<![^&;])(?:(?:jsessionid|phpsessid|aspsessionid[a-z]{8}|cfid|cftoken)=[^&;]*+"
    r"|sid=[0-9a-z]{32}(?![^&;]));?",
    re.IGNORECASE,
)
_ESCAPE = re.compile("%[0-9a-fA-F]{2}")
_NEEDS_WORK = re.compile("[?;(%#]")


def seen_key(url: str) -> str:
    """The URL without fragment and session ids. Case, `www` and the query's order all count."""
    if not _NEEDS_WORK.search(url):
        return url
    url = _ESCAPE.sub(lambda escape: escape[0].upper(), url.partition("#")[0])
    path, _, query = url.partition("?")
    path = _PATH_SESSION.sub("", path)
    query = "&".join(filter(None, _QUERY_SESSION.sub("", query).split("&")))
    return f"{path}?{query}" if query else path
