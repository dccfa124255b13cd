"""URLs as a browser's address bar shows them."""

import re
import unicodedata
from urllib.parse import quote, unquote

_ESCAPED_TEXT = re.compile(r"(?:%[89A-F][0-9A-F])++", re.IGNORECASE)
_HOST = re.compile(r"(\w++://|dns:)([^/?#]*+)")
_PUNYCODE = re.compile(r"(?<![^.@])xn--([a-z0-9-]{1,59})(?![^.:])")
#: Letters that show as nothing.
_FILLERS = "\u115f\u1160\u3164\uffa0"


def readable(url: str) -> str:
    """Undoes only the escapes of letters, accents and digits, so that no URL looks like another."""
    if (host := _HOST.match(url)) and "xn--" in host[2]:
        url = host[1] + _PUNYCODE.sub(_label, host[2]) + url[host.end() :]
    return _ESCAPED_TEXT.sub(_text, url)


def file_name(url: str) -> str:
    """A name to save a URL's payload under."""
    name = unquote(url.partition("?")[0].rpartition("/")[2])
    name = "".join(c if _is_letter(c) or c in " ._()+," else "-" for c in name).strip(" .-")
    return unicodedata.normalize("NFC", name)[-100:] or "index"


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and character not in _FILLERS


def _text(escapes: re.Match[str]) -> str:
    try:
        text = unquote(escapes[0], errors="strict")
    except UnicodeError:
        return escapes[0]
    return "".join(c if _is_letter(c) else quote(c) for c in text)


def _label(label: re.Match[str]) -> str:
    try:
        text = label[1].encode().decode("punycode")
    except UnicodeError:
        return label[0]
    is_text = not text.isascii() and all(_is_letter(c) or c == "-" for c in text)
    return text if is_text else label[0]
