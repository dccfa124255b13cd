"""Tells whether a response is a stand-in, and of which kind.

A phrase or a piece of markup is never enough, since an article may quote it. The notice must also
be all that the page has: few links into the site, and next to no sentence on anything else.
"""

import re

from archivecrawl.common.http.exchange import Exchange
from archivecrawl.common.stand_ins.kinds import CONSENT, PARKED, SOFT_404
from archivecrawl.common.stand_ins.outline import Outline, html_of, outline_of
from archivecrawl.common.stand_ins.signatures import Signature, folded, signatures
from archivecrawl.common.urls.way_back import has_way_back

#: The most links into the site: of a consent wall, and of most other kinds.
MAX_LINKS = 12
_FEW_LINKS = 4
#: A notice comes to the point, in sentences that are not long.
_MAX_WORDS_BEFORE = 7
_MAX_SENTENCE_WORDS = 45
#: Fewer words than this make a name or a label, and not a sentence.
_MIN_SENTENCE_WORDS = 4

_SENTENCE_END = re.compile(r"\n|[.!?…|·–—-]\s")
_QUOTED = re.compile(r"""(?<!\w)["“„«»‘']([^"“”„«»‘\n]{4,200}?)["”“»«’'](?!\w)""")
_DOMAIN = re.compile(r"(?<![\w./@-])(?:[\w-]{1,63}+\.){1,4}[a-zA-Z]{2,12}+(?![\w/-])")


def may_stand_in(status: int) -> bool:
    """A redirect shows no page, and a 401, 404 or 410 is the site's own word on its URL."""
    return status in (200, 202, 203) or (status >= 400 and status not in (401, 404, 410))


def announced_kind(exchange: Exchange) -> str:
    """The kind that a vendor's header names, if any."""
    for name, kinds in signatures().headers.items():
        if name in exchange.headers and (kind := kinds.get(exchange.header(name).lower())):
            return kind
    return ""


def recognise(exchange: Exchange, url: str) -> str:
    """The kind of stand-in that a response is; empty for the site's own."""
    if not may_stand_in(exchange.status):
        return ""
    if kind := announced_kind(exchange):
        return kind
    outline = outline_of(html_of(exchange), url)
    return kind_of(outline, exchange.status, url) if outline else ""


def kind_of(outline: Outline, status: int, url: str) -> str:
    if outline.has_purpose:
        return ""
    page, kinds = _Page(outline, status, url), signatures().kinds.values()
    if page.may_say_something:
        for signature in kinds:
            if page.says(signature) and page.says_little_else(signature):
                return signature.kind
    if len(outline.links) <= _FEW_LINKS:
        for signature in kinds:
            if page.has_markup(signature):
                return signature.kind
    return ""


def with_domains_named(text: str) -> str:
    """The data file writes any domain name as `domainname`."""
    return _DOMAIN.sub("domainname", text) if "." in text else text


class _Page:
    def __init__(self, outline: Outline, status: int, url: str) -> None:
        self._outline, self._status = outline, status
        self._leads_back = has_way_back(url)
        # At a URL that has a way back, what looks like a banner may be the page itself.
        self._body = outline.body + (f"\n{outline.banner}" if self._leads_back else "")
        self._raw = f"{outline.title}\n{outline.headings}\n{self._body}"
        self._all = folded(with_domains_named(self._raw))
        self.may_say_something = signatures().openers.are_in(self._all)

    def has_markup(self, signature: Signature) -> bool:
        markup = self._outline.markup
        if any(piece in markup for piece in signature.markup):
            return True
        is_bare = not (self._outline.links or self._outline.banner)
        if not is_bare or folded(self._outline.headings + self._body).strip():
            return False
        return any(all(piece in markup for piece in each) for each in signature.wordless_markup)

    def says(self, signature: Signature) -> bool:
        """Whether the page gives this kind's notice, in its own voice."""
        outline, kind = self._outline, signature.kind
        if not (signature.phrases.are_in(self._all) or signature.subjects.are_in(self._all)):
            return False
        if (kind == SOFT_404 and self._status >= 400) or self._discusses(signature):
            return False
        top = _sentences(f"{outline.title}\n{outline.headings}")
        if len(outline.links) > (MAX_LINKS if kind == CONSENT else _FEW_LINKS):
            return kind in (SOFT_404, PARKED) and _opens_any(signature, top)
        if kind == CONSENT and not self._leads_back:
            # A banner may say the same, but under the heading of the page that it is on.
            headings = folded(outline.headings if outline.headings.strip() else outline.title)
            if not signature.vocabulary.are_in(headings):
                return False
        if _opens_any(signature, top + _sentences(self._body)):
            return True
        is_stated = signature.predicates.are_in(self._all) or (kind == CONSENT and self._leads_back)
        return is_stated and signature.subjects.are_in(self._all)

    def says_little_else(self, signature: Signature) -> bool:
        outline = self._outline
        own, other = _count_words(signature, self._body)
        # A heading is free. A body that has no part in the notice shows it to be only a title.
        if not own and other >= _MIN_SENTENCE_WORDS and self._status < 400:
            return False
        if self._status >= 400 or outline.refreshes:
            return other <= max(25, own)
        if "article" in outline.tags:
            return other < _MIN_SENTENCE_WORDS
        return other <= (max(6, own // 4) if outline.links else max(8, own // 2))

    def _discusses(self, signature: Signature) -> bool:
        if self._status >= 400:
            return False
        quoted = folded(" x ".join(_QUOTED.findall(self._raw)))
        return signature.phrases.are_in(quoted) or signatures().discussing.are_in(self._all)


def _sentences(text: str) -> list[str]:
    parts = _SENTENCE_END.split(with_domains_named(text))
    return [folded(part) for part in parts if part.strip()]


def _opens_any(signature: Signature, sentences: list[str]) -> bool:
    places = map(signature.phrases.words_before, sentences)
    return any(place is not None and place <= _MAX_WORDS_BEFORE for place in places)


def _count_words(signature: Signature, text: str) -> tuple[int, int]:
    """The words in sentences that belong to such a notice, and in the others. Numbers are none."""
    own = other = 0
    for sentence in _sentences(text):
        words = sum(map(str.isalpha, sentence.split()))
        belongs = signature.vocabulary.are_in(sentence) or signatures().addressing.are_in(sentence)
        if belongs and words <= _MAX_SENTENCE_WORDS:
            own += words
        else:
            other += words
    return own, other
