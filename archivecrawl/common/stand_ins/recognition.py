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
#: With this many, the page is taken to be in the site's own template.
MENU_LINKS = 3
#: A notice comes to the point, in sentences that are not long.
_MAX_WORDS_BEFORE = 7
_MAX_SENTENCE_WORDS = 45
_WORDS_AROUND = 5
#: The words that a site's name may take, and those of a line that the data file does not foresee.
_NAME_WORDS = 3
_STRAY_WORDS = 8

_SENTENCE_END = re.compile(r"\n|[.!?…|·–—-]\s")
_QUOTED = re.compile(r"""(?<!\w)["“„«»‘']([^"“”„«»‘\n]{4,200}?)["”“»«’'](?!\w)""")
_DOMAIN = re.compile(r"(?<![\w./@-])(?:[\w-]{1,63}+\.){1,4}[a-zA-Z]{2,12}+(?![\w/-]|\.\w)")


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
            if page.is_notice(signature):
                return signature.kind
    if len(outline.links) <= _FEW_LINKS:
        for signature in kinds:
            if page.has_markup(signature):
                return signature.kind
    return ""


def may_open_notice(text: str) -> bool:
    """Whether some lines have a notice's phrase, or one of their sentences is a notice's title."""
    sentences = _sentences(text)
    has_title = not signatures().titles.isdisjoint(sentences)
    return has_title or signatures().phrases.are_in("".join(each[:-1] for each in sentences) + " ")


def with_domains_named(text: str) -> str:
    """The data file writes any domain name as `domainname`."""
    return _DOMAIN.sub("domainname", text) if "." in text else text


class _Page:
    def __init__(self, outline: Outline, status: int, url: str) -> None:
        self._outline, self._is_error = outline, status >= 400
        #: The site's menu shows that the site itself is answering, so the words must be clearer.
        self._is_in_template = len(outline.links) >= (1 if "nav" in outline.tags else MENU_LINKS)
        self._is_in_template &= not (self._is_error or outline.refreshes)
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

    def is_notice(self, signature: Signature) -> bool:
        """Whether the page gives this kind's notice in its own voice, and says little else."""
        outline, kind = self._outline, signature.kind
        if not (signature.headlines.are_in(self._all) or signature.subjects.are_in(self._all)):
            return False
        if (kind == SOFT_404 and self._is_error) or self._discusses(signature):
            return False
        top, body = _sentences(f"{outline.title}\n{outline.headings}"), _sentences(self._body)
        has_many_links = len(outline.links) > (MAX_LINKS if kind == CONSENT else _FEW_LINKS)
        if has_many_links and kind not in (SOFT_404, PARKED):
            return False
        own, other = self._count_words(signature, body)
        if kind == CONSENT:
            return self._asks_for_consent(signature) and other <= max(_STRAY_WORDS, own // 2)
        lead = _NAME_WORDS if self._is_in_template else _MAX_WORDS_BEFORE
        if _opens_any(signature, top if has_many_links else top + body, lead):
            return other <= self._allowance(kind, own)
        if titles := signature.titles.intersection(top):
            # A number alone may be that of a photo or a page.
            return not other and bool(own or not all(title.strip().isdigit() for title in titles))
        if self._is_in_template:
            return False
        is_stated = signature.subjects.are_in(self._all) and signature.predicates.are_in(self._all)
        return is_stated and other <= (
            self._allowance(kind, own) if self._is_error else _NAME_WORDS
        )

    def _allowance(self, kind: str, own: int) -> int:
        """How many words on other matters a notice may have, beside so many of its own."""
        if self._is_error or self._outline.refreshes:
            return max(3 * _STRAY_WORDS, own)
        # A body that has no part in the notice shows the phrase to be only its title.
        if not own or "article" in self._outline.tags:
            return _NAME_WORDS
        if self._is_in_template:
            return _STRAY_WORDS if kind in (SOFT_404, PARKED) else 0
        return max(_STRAY_WORDS, own // 2)

    def _asks_for_consent(self, signature: Signature) -> bool:
        outline = self._outline
        if self._leads_back:
            return signature.subjects.are_in(self._all)
        # A banner may say the same, but under the heading of the page that it is on.
        headings = folded(outline.headings if outline.headings.strip() else outline.title)
        is_asked = signature.subjects.are_in(self._all) and signature.predicates.are_in(self._all)
        return is_asked and signature.vocabulary.are_in(headings) and not self._is_in_template

    def _count_words(self, signature: Signature, sentences: list[str]) -> tuple[int, int]:
        """The words in sentences that belong to such a notice, and in the rest, without numbers."""
        own = other = 0
        for sentence in sentences:
            words = sum(map(str.isalpha, sentence.split()))
            if words <= _MAX_SENTENCE_WORDS and self._belongs(signature, sentence):
                own += words
            else:
                other += words
        return own, other

    def _belongs(self, signature: Signature, sentence: str) -> bool:
        around = signature.phrases.words_around(sentence)
        if signatures().courtesies.are_in(sentence):
            return True
        if self._is_in_template and signature.kind != CONSENT:
            return sum(around) <= _WORDS_AROUND if around else signature.related.are_in(sentence)
        return bool(around) or any(
            terms.are_in(sentence) for terms in (signature.related, signatures().parties)
        )

    def _discusses(self, signature: Signature) -> bool:
        if self._is_error:
            return False
        quoted = folded(" x ".join(_QUOTED.findall(self._raw)))
        return signature.phrases.are_in(quoted) or signatures().discussing.are_in(self._all)


def _sentences(text: str) -> list[str]:
    parts = _SENTENCE_END.split(with_domains_named(text))
    return [folded(part) for part in parts if part.strip()]


def _opens_any(signature: Signature, sentences: list[str], lead: int) -> bool:
    places = map(signature.phrases.words_around, sentences)
    return any(place and place[0] <= lead for place in places)
