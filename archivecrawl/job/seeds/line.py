"""One line of seeds, from the way people write it to the one form that a run keeps.

That form is `URL`, `URL MODE`, `+SURT` or `-SURT`. What is none of these raises ValueError.
"""

import re
import unicodedata
from typing import get_args

from archivecrawl.common.errors import did_you_mean
from archivecrawl.common.urls import hostname, resolve, site_prefixes
from archivecrawl.common.urls.surt import implied_prefix, literal_prefix, scope_surt
from archivecrawl.job.config.scope import Mode

MODES: tuple[str, ...] = get_args(Mode)
SCHEMES = ("http://", "https://", "ftp://")

_AROUND = " \t\r\n\xa0\u200b\u200e\u200f\ufeff\"'`<>\u201c\u201d\u201e\u2018\u2019\xab\xbb"
_COMMENT = re.compile(r"(?:^|\s)#.*", re.DOTALL)
_ENDS_IN_APOSTROPHE = re.compile(r"\s*+(https?://[^\s'/]++/[^\s']++(?<=\w)')\s*+")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+([/?#]|$))", re.IGNORECASE)
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?|[0-9a-f]*:[0-9a-f:]+")
_PLAIN = re.compile(r"[^\s,;|(]+")
_MODE = re.compile(rf"[\s,;](?:(?:mode|scope) ?[=:] ?)?({'|'.join(MODES)})$", re.IGNORECASE)
# A path may hold commas and semicolons, so only some of them are separators.
_BETWEEN = re.compile(r"\t|[,;|]\s|[,;|](?=\")|(?<=\")[,;|]|(?<=/)[,;|](?!\w+=)|\s(?=\w+://)")
_END_OF_FILE_NAME = re.compile(r"(?:\.\w{2,5}|/\S*)$")
#: No top-level domain is spelled like one of these endings.
_FILE_NAME = re.compile(r"[\w -]++\.(?:txt|csv|tsv|xls[xmb]?|ods)", re.IGNORECASE)
#: A line that needs at most a scheme and a last slash, as most lines do.
_TIDY = re.compile(
    r"(https?://)?((?:(?!xn--)[a-z0-9-]{1,63}\.){1,8}[a-z]{2,63}(?::(?!443\b)[1-5]?[1-9]\d{2,3})?)"
    r"((?:/[\w~-][\w.~-]{0,200}){0,20}/?)\n?",
    re.ASCII,
)


class Schemeless(str):
    """A seed whose `http://` was assumed. It does not allow secrets to be sent in clear."""

    __slots__ = ()


def mark_schemeless(seed: str, text: str) -> str:
    """The seed, as a `Schemeless` if the text that it was read from does not have its `http:`."""
    return Schemeless(seed) if seed.startswith("http:") and "http:" not in text.lower() else seed


def as_written(seed: str) -> str:
    """The line to keep for a seed in the operator's own files: without an assumed scheme."""
    return seed.removeprefix("http://") if isinstance(seed, Schemeless) else seed


def tidy_seed(line: str) -> str | None:
    """What `seed_line` would make of a plain URL or host name, at a fraction of the cost."""
    if line.startswith("-") or not (tidy := _TIDY.fullmatch(line)):
        return None
    if not (tidy[1] or tidy[3]) and _FILE_NAME.fullmatch(tidy[2]):
        return None
    return f"{tidy[1] or 'http://'}{tidy[2]}{tidy[3] or '/'}"


def bare(text: str) -> str:
    """A line or a cell without its comment, and the spaces and quotes around it."""
    text = _COMMENT.sub("", text) if "#" in text else text
    return found[1] if (found := _ENDS_IN_APOSTROPHE.fullmatch(text)) else text.strip(_AROUND)


def seed_line(text: str) -> list[str]:
    """The seeds or the directive in a line or a cell, which `bare` has been through."""
    if text[0] in "+-":
        return directive(text)
    if _FILE_NAME.fullmatch(text):
        raise ValueError("is a file's name. Give a list of seeds with --seeds, or as seeds.txt")
    if _PLAIN.fullmatch(text) and (url := seed_url(text)):
        return [url]
    if prefix := literal_prefix(text):
        return [f"+{prefix}"]
    mode = ""
    if (" " in text or "\t" in text) and (given := _MODE.search(text)):
        text, mode = text[: given.start()].rstrip(_AROUND + ",;"), f" {given[1].lower()}"
    return [url + mode for url in _urls(text.rstrip(",;").strip(_AROUND))]


def directive(text: str) -> list[str]:
    """Reads `+` and `-` as Heritrix does: a host has subdomains; a path ends at its last slash."""
    sign, site = (text[0], text[1:]) if text[0] in "+-" else ("+", text)
    if sign == "-" and site[:1].isspace():
        raise ValueError("may be a bullet or an exclusion. Remove the dash, or the space after it")
    site = site.strip(_AROUND)
    name = re.sub("(?i)^https?://", "", site)
    if literal_prefix(site):
        prefixes = site_prefixes(site)
    elif "/" in name:
        prefixes = [implied_prefix(url)] if (url := seed_url(site)) else []
    else:
        prefixes = site_prefixes(name) if re.fullmatch(r"[\w.*:\[\]-]+", name) else []
    if not prefixes:
        raise ValueError("is not a host, a URL prefix or a SURT prefix")
    return [sign + prefix for prefix in prefixes]


def cut_path_warning(text: str) -> str | None:
    """What a directive does if its path is cut at the last slash, and how to write it uncut."""
    sign, site = (text[0], text[1:]) if text[0] in "+-" else ("", text)
    site = site.strip(_AROUND)
    url = None if literal_prefix(site) else seed_url(site)
    if not url or scope_surt(url) == implied_prefix(url):
        return None
    folder = url.partition("?")[0].rpartition("/")[0] + "/"
    extent = "the whole host" if folder.count("/") == 3 else f"all of {folder}"
    advice = f"Write {sign}{scope_surt(url)} for only the URLs that begin so"
    if not re.search("[.?]", url.removeprefix(folder)):
        advice += f", or write {sign}{site}/ for only that folder"
    verb = "bars" if sign == "-" else "brings in"
    return f"{verb} {extent}, since its path ends at the last slash. {advice}."


def is_one_url(text: str) -> bool:
    """Whether a line's commas, semicolons and bars can all be parts of one URL."""
    return len(_parts(text := bare(text))) == 1 and bool(_single_url(text))


def seed_url(text: str) -> str | None:
    """The URL that a text stands for, as `example.is` does; None for a word or a number."""
    text = unicodedata.normalize("NFC", text)  # some systems save an accent apart from its letter
    has_scheme = text.startswith(SCHEMES) or _SCHEME.match(text)
    url = resolve(text if has_scheme else f"http://{text.removeprefix('//')}")
    if not url or not url.startswith(SCHEMES):
        return None
    name = hostname(url)
    if not _HOST.fullmatch(name) or name in ("http", "https"):
        return None
    if has_scheme:
        return url
    written = text.removeprefix("//").partition("/")[0]
    if "@" in written or (name[-1].isdigit() and ":" not in name and name not in written.lower()):
        return None
    return url if "." in name.rstrip(".") or ":" in written or name == "localhost" else None


def _parts(text: str) -> list[str]:
    return _BETWEEN.split(text if "?" in text else re.sub("[,;](?=https?://)", "\t", text))


def _urls(text: str) -> list[str]:
    cells = _parts(text)
    if len(cells) == 1 and (url := _single_url(text)):
        return [url]
    if len(cells) == 1 or not seed_url(cells[0].strip(_AROUND)):
        cells = re.split(r"[\t,;|]|\s(?=\w+://)", text)
    if len(cells) > 1 and (urls := _urls_among(cells)):
        return urls
    first, *others = text.split() or [""]
    if others and seed_url(first):
        if all(words := [seed_url(word) for word in (first, *others)]):
            return list(filter(None, words))
        advice = did_you_mean(others[-1].lower(), MODES)
        raise ValueError(f"has a space. Write one in a URL as %20, and a note after a #.{advice}")
    raise ValueError("is not an http, https or ftp URL")


def _urls_among(cells: list[str]) -> list[str]:
    """The URLs in a row without a header. If some have a scheme, the rest are names and notes."""
    texts = [text for cell in cells if (text := cell.strip(_AROUND))]
    texts = [text for text in texts if "://" in text] or texts
    return list(filter(None, map(_single_url, texts)))


def _single_url(text: str) -> str | None:
    """A space counts as part of a URL only in the middle of a file's or a folder's name."""
    first, *others = text.split() or [""]
    in_path = "/" in first.split("://")[-1] and not first.endswith("/")
    if others and not (in_path and _END_OF_FILE_NAME.search(others[-1])):
        return None
    return seed_url(text)
