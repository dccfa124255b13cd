"""Tells the language of a text with CLD2, which is loaded only when it is first asked."""

import re
from collections.abc import Collection
from functools import cache

#: A text with fewer bytes of words than this says nothing of its language.
_MIN_BYTES = 80
#: A wanted language needs only this percentage, since a page may sit in a foreign template, or
#: have its translation beside it.
_MIN_PERCENT = 33
#: CLD2's codes that differ from today's ISO 639.
_RENAMED = {"iw": "he", "jw": "jv", "no": "nb", "zh-Hant": "zh"}
#: Norwegian has two written forms, which CLD2 tells apart.
_NORWEGIAN, _NORWEGIAN_FORMS = "no", ("nb", "nn")
#: What a link to a translation says, besides the language's code and its English name.
_OWN_NAMES = {
    "ca": "català", "cs": "čeština,česky", "cy": "cymraeg", "da": "dansk", "de": "deutsch",
    "el": "ελληνικά", "es": "español", "et": "eesti", "eu": "euskara", "fi": "suomi,suomeksi",
    "fo": "føroyskt", "fr": "français", "ga": "gaeilge", "hr": "hrvatski", "hu": "magyar",
    "is": "íslenska,á íslensku,ísl", "it": "italiano", "kl": "kalaallisut", "lt": "lietuvių",
    "lv": "latviešu", "mt": "malti", "nb": "norsk,bokmål", "nl": "nederlands",
    "nn": "norsk,nynorsk", "no": "norsk,bokmål,nynorsk", "pl": "polski", "pt": "português",
    "ro": "română", "sk": "slovenčina", "sl": "slovenščina", "sv": "svenska,på svenska",
    "uk": "українська",
}  # fmt: skip
#: CLD2 refuses a text that has a control character, a surrogate or a noncharacter.
_REFUSED = re.compile(
    "[\0-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef"
    + "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
    + "]"
)


@cache
def known_languages() -> dict[str, str]:
    """The English name of each language that can be detected, by its code."""
    import pycld2

    names = {
        _RENAMED.get(code, code): name.lower()
        for name, code in pycld2.LANGUAGES
        if name in pycld2.DETECTED_LANGUAGES and not name.startswith("X_") and code != "zh-Hant"
    }
    return names | {_NORWEGIAN: "norwegian"}


def names_of(codes: Collection[str]) -> set[str]:
    """In lower case, the words by which a site's menu may offer these languages."""
    own = (name for code in codes for name in _OWN_NAMES.get(code, code).split(","))
    return {*codes, *own, *(known_languages()[code] for code in codes)}


def is_among(code: str, wanted: Collection[str]) -> bool:
    return code in wanted or (code in _NORWEGIAN_FORMS and _NORWEGIAN in wanted)


def detect_language(text: str, wanted: Collection[str]) -> str:
    """A wanted language that the text has enough of, or else its main one. Empty if unknown."""
    import pycld2

    _, size, found = pycld2.detect(_REFUSED.sub(" ", text), isPlainText=True)
    shares = [(_RENAMED.get(code, code), percent) for _, code, percent, _ in found if code != "un"]
    if size < _MIN_BYTES or not shares:
        return ""
    enough = (code for code, share in shares if share >= _MIN_PERCENT and is_among(code, wanted))
    others = (code for code, _ in shares if not is_among(code, wanted))
    return str(next(enough, "") or next(others, ""))
