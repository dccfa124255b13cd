"""Hides `notify.urls` in the TOML that the console shows, and puts them back in what it saves.

It works on the text, so that it holds for comments, and for a file with a mistake in it.
"""

import re
from collections.abc import Callable
from itertools import count

from archivecrawl.job.secrets import HIDDEN

_BEGINS = re.compile(r"""[\s#]*(\[\s*)?["']?notify["']?\s*[\].=]""", re.I)
_TABLE = re.compile(r"\s*\[")
_KEY = re.compile(r"\s*[\w.-]+\s*=")
#: A string with its quotes, or a URL in a comment.
_TOKEN = re.compile(r'''"""[^"\n]+"""|"(?:[^"\\\n]|\\.)*+"?|(?<!\w)'[^'\n]*+'?|\w{1,20}://\S*''')
_SCHEME = re.compile(r"""^["']*(\w{1,20}://)""")
_STAND_IN = re.compile(rf"""["'](?:\w+://)?{re.escape(HIDDEN)}(\d{{1,9}})["']""")


def hide_urls(text: str) -> str:
    """Each URL becomes its scheme and its number, as in `"mailto://***1"`."""
    numbers = count(1)

    def hide(token: str) -> str:
        scheme = "".join(_SCHEME.findall(token))
        return f'"{scheme}{HIDDEN}{next(numbers)}"' if "://" in token else token

    return _in_notify(text, hide)


def reveal_urls(edited: str, saved: str) -> str:
    """Text that was made from `hide_urls(saved)`, with the URLs that it still has."""
    urls: list[str] = []

    def collect(token: str) -> str:
        urls.extend([token] * ("://" in token))
        return token

    def reveal(token: str) -> str:
        found = _STAND_IN.fullmatch(token)
        return urls[int(found[1]) - 1] if found and 0 < int(found[1]) <= len(urls) else token

    _in_notify(saved, collect)
    return _in_notify(edited, reveal)


def _in_notify(text: str, change: Callable[[str], str]) -> str:
    lines, ends = [], None
    for line in text.split("\n"):
        if begins := _BEGINS.match(line):
            ends = (_TABLE,) if begins[1] else ends or (_TABLE, _KEY)
        elif ends and any(end.match(line) for end in ends):
            ends = None
        lines.append(_TOKEN.sub(lambda token: change(token[0]), line) if ends else line)
    return "\n".join(lines)
