"""The names by which parameters and cookies show themselves to be preferences, or gates."""

import re
from urllib.parse import unquote

from archivecrawl.common.urls import target

_LANGUAGE = (
    "lang(?:uage|ue)?|lng|hl|locale|culture|sprache|idioma|lingua|taal|spr[aå]k|sprog|kieli"
    "|j[eę]zyk|jazyk|tungum[aá]l|country|region"
)
_WORDS = (
    f"{_LANGUAGE}|skin|theme|style(?:sheet)?|template|tpl|layout|[uú]tlit|font|text[-_]?size"
    "|schrift|letur|contrast|kontrast|dark|colou?r[-_]?scheme|currency|mobile?|desktop|device"
    "|view[-_]?mode|full[-_]?site|accessibility"
)
_PARAMETER = re.compile(
    rf"(?:[a-z]{{0,12}}[-_.]|set|use|switch|change|select|toggle|user|site|ui|no)?(?:{_WORDS})"
    r"[-_]?(?:id|code|size|mode|view|action|switch(?:er)?|preference)?(?:\.php|\.aspx)?"
)
_COOKIE = re.compile(rf"(?:^|[^a-z]|user|site|ui)(?:{_WORDS})|(?:lang|language|locale|skin|theme)$")
_IS_LANGUAGE = re.compile(_LANGUAGE)
_VIEWS = ("mobile", "desktop", "dark")
_SESSION = re.compile("sess|sid$|token|auth|csrf|xsrf")
_GATE = re.compile(
    r"consent|accept(?!.?lang)|agree|gdpr|privacy|terms|disclaimer|adult|over.?(?:18|21)|log.?in"
    r"|sign.?in|(?<![a-z])age(?![a-z])|age.?(?:gate|check|verif|ok)|sam(?:th|þ)ykk|zustimm|aldur"
)
_BETWEEN_PARAMETERS = re.compile("[&;]")


def preferences_in(url: str) -> set[tuple[str, str]]:
    """The preferences that a URL names, with their values: `?lang=en`, `/lang/en`, `/mobile`."""
    path, _, query = target(url).lower().partition("?")
    *_, before, last = f"/{path.rstrip('/')}".split("/")
    pairs = [(before, last), (last, ""), *_parameters(query)]
    return {
        (name, value)
        for name, value in pairs
        if _PARAMETER.fullmatch(name) or (value in _VIEWS and name != before)
    }


def values_in(url: str) -> set[str]:
    """A URL's query values and path segments, in lower case."""
    path, _, query = target(url).lower().partition("?")
    return {*map(unquote, path.split("/")), *(value for _, value in _parameters(query))} - {""}


def is_preference(cookie_name: str) -> bool:
    name = cookie_name.lower()
    return bool(_COOKIE.search(name)) and not _SESSION.search(name)


def is_language(text: str) -> bool:
    return bool(_IS_LANGUAGE.search(text.lower()))


def is_gate(name: str) -> bool:
    """Whether a cookie's name, or a URL's path and query, speaks of consent, age or logging in."""
    return bool(_GATE.search(unquote(name).lower()))


def _parameters(query: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in _BETWEEN_PARAMETERS.split(query) if pair)
    return [(unquote(name), unquote(value)) for name, _, value in pairs]
