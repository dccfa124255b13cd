"""When two URLs count as the same one, and the session ids that give one page many URLs."""

import re

from archivecrawl.common.urls.surt import index_key

_PATH_SESSION = re.compile(
    r";jsessionid=([\w.!+-]++)|/\(((?:[a-z]\([0-9a-z]{24}\))++)\)(?=/)", re.IGNORECASE
)
# `sid` often names an article, so it counts only with a value that no counter would have.
_QUERY_SESSION = re.compile(
    r"(?<![^&;])(?:jsessionid|phpsessid|aspsessionid[a-z]{8}|cfid|cftoken"
    r"|sid(?==[0-9a-z]{32}(?![^&;])))=([^&;]*+);?",
    re.IGNORECASE,
)


def seen_key(url: str) -> str:
    """A URL's key in the frontier. Only one URL of each key is fetched.

    Its capture must replay for the others, so the key loses only what replay tools overlook too:
    the fragment, and the value of a session id in the query that `index_key` drops.
    """
    url = url.partition("#")[0]
    path, _, query = url.partition("?")
    if not may_have_session(query):
        return url
    key = f"{path}?{_QUERY_SESSION.sub(_blanked, query)}"
    return key if key != url and index_key(key) == index_key(url) else url


def may_have_session(text: str) -> bool:
    """A quick test for session ids in any number of URLs at once. It has false positives."""
    if "=" not in text and "(" not in text:
        return False
    text = text.lower()
    return "id=" in text or "sessionid" in text or "cftoken=" in text or "/(" in text


def session_of(url: str) -> str:
    """The session ids in a URL, joined; empty if it has none."""
    path, _, query = url.partition("?")
    return "".join([*map("".join, _PATH_SESSION.findall(path)), *_QUERY_SESSION.findall(query)])


def without_session(url: str) -> str:
    path, _, query = url.partition("?")
    path = _PATH_SESSION.sub("", path)
    query = "&".join(filter(None, _QUERY_SESSION.sub("", query).split("&")))
    return f"{path}?{query}" if query else path


def _blanked(session: re.Match[str]) -> str:
    return session[0].replace(f"={session[1]}", f"={'x' * len(session[1])}")
