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
