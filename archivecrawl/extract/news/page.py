"""Tells an article from a list of stories, and finds the main content of either.

Most of it goes by structure, which holds in any language. A teaser is a headline that links
elsewhere, with its blurb. The article is the prose that is left, with the headline above it.
"""

import re
from collections.abc import Callable, Iterable

from archivecrawl.common.main_content import ContentKind
from archivecrawl.common.urls import authority, hostname, target
from archivecrawl.common.urls.actions import is_file
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.extract.html.layout import COMMENTS, Block, Box, Furniture, Layout, Sums

#: In characters: the least for a headline, for prose, and for prose that ends as a sentence does.
_HEADLINE, _PROSE, _SENTENCE = 15, 80, 25
#: A longer text is no blurb, and is never taken for a clock or a counter.
_LONGEST_BLURB, _LONGEST_LABEL = 400, 100
#: With less text than this and no sentence, a page may be a shell that its scripts fill.
_LEAST_TEXT = 150
#: The share of a page's prose that the article's body holds.
_BODY_SHARE = 0.6
_LEAST_STORIES = 3
_SENTENCE_ENDS = tuple(".!?…\"'“”»«)。؟।")
#: These are content however short they are.
_ITEMS = ("td", "th", "li", "dd", "dt", "figcaption", "caption", "pre", "blockquote")
_CONTAINERS = ("div", "section", "ul", "ol", "table")
_UNITS = r"(?:sec|sek|seg|min|mín|hour|hr|klst|klukku|stund|tim|heure|hora|da[gy]|dög|tag|jour|día)"
#: Clocks, ages and counters that are written as sentences. Other short lines are dropped anyway.
_TICKING = re.compile(
    rf"""\b{_UNITS}\w{{0,12}}\.?\ (?:ago|síðan|siden|sedan)\b
    | \b(?:fyrir|vor|hace|il\ y\ a)\ \w{{1,8}}\ {_UNITS}
    | \d\d:\d\d:\d\d
    | \d\ (?:views|comments|shares|likes|readers|visitors|flettingar|athugasemdir)\b
    | \b(?:read|viewed|shared|lesi[nð]|skoðað)\ [\d.,]{{1,12}}\ (?:times|sinnum)
    | ^(?:(?:last|page|síðast)\ )?(?:updated|generated|rendered|uppfært)\b
    | ^(?:published|posted|birt):?\ (?:just\ now|today|yesterday|rétt\ í|í\ dag|í\ gær)
    | ^(?:the\ time\ is|advertisement|sponsored|auglýsing)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_RANKING_TITLE = re.compile(
    r"most (?:read|viewed|popular)|popular|trending|mest l[eæä]s|vinsæl|meistgelesen|les plus lus",
    re.IGNORECASE,
)
_COMMENTS_TITLE = re.compile(rf"[\d ]*+(?:{COMMENTS})[\d ():]*+$", re.IGNORECASE)
#: A path that ends in a slug of three words or more, or in a long number, is one story's.
_STORY_PATH = re.compile(r"(?:-[^/?-]++-|\d{5})[^/?]{0,200}+/?$")
_TOKEN = re.compile(r"\b(?=[a-z]*+\d)[0-9a-z]{16,}+\b", re.IGNORECASE)
_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg)$", re.IGNORECASE)


class Page:
    """A page's `kind`, the `statements` that make its version, and the `stories` that it lists."""

    def __init__(self, layout: Layout, url: str, resolve: Callable[[str], str]) -> None:
        self._layout, self._blocks, self._url, self._resolve = layout, layout.blocks, url, resolve
        self.kind: ContentKind | None = None
        self.statements: list[str] = []
        self.stories: list[str] = []
        self._is_story = "?" not in url and bool(_STORY_PATH.search(target(url)[-220:]))
        #: For each block, where it leads if it is mostly a link.
        self._targets = [self._target(block) for block in self._blocks]
        self._is_read = [True] * len(self._blocks)
        self._is_title = [b.heading == "h1" and not t for b, t in self._with_targets()]
        self._titles = Sums(self._is_title)
        self._drop_furniture()
        self._headlines = [n for n in self._read() if self._is_headline(n)]
        self._blurbs = self._find_blurbs()
        self._prose = Sums(map(self._own_prose, range(len(self._blocks))))
        teasers = {*self._headlines, *self._blurbs}
        self._teasers = Sums(len(b.text) * (n in teasers) for n, b in enumerate(self._blocks))
        self._judge()

    def _with_targets(self) -> Iterable[tuple[Block, str]]:
        return zip(self._blocks, self._targets, strict=True)

    def _read(self) -> list[int]:
        return [number for number, is_read in enumerate(self._is_read) if is_read]

    def _target(self, block: Block) -> str:
        if not block.links:
            return ""
        href = max(block.links, key=block.links.__getitem__)
        # A rank, a time or a count may stand beside a headline. A sentence goes on around a link.
        share = 0.8 if block.text.endswith(".") else 0.5
        if sum(block.links.values()) < share * len(block.text):
            return ""
        url = self._resolve(href)
        # A live blog's entries link to themselves, by a fragment or by a query.
        is_here = (url.partition("?")[0] if self._is_story else url) == self._url
        return "" if is_here or _PICTURE.search(url) else url

    def _drop(self, box: Box) -> None:
        self._is_read[box.start : box.end] = [False] * (box.end - box.start)

    def _drop_furniture(self) -> None:
        """A wrapper may be named after a sidebar too, so what holds the page's substance stays."""
        text = Sums(len(block.text) for block in self._blocks)
        prose = Sums(len(b.text) * (not t and _is_prose(b)) for b, t in self._with_targets())
        for box in self._layout.boxes:
            if box.end == box.start or self._titles(box):
                continue
            first = self._blocks[box.start].text
            is_label = len(first) < 2 * _HEADLINE and not self._targets[box.start]
            is_ranking = is_label and _RANKING_TITLE.match(first)
            is_comments = box.furniture is Furniture.COMMENTS or (
                is_label and box.tag in _CONTAINERS and _COMMENTS_TITLE.match(first)
            )
            # Readers may write far more than the article above them has.
            if is_comments and prose.between(0, box.start) >= _PROSE:
                self._drop(box)
                continue
            is_large = text(box) * 2 > text.total
            is_large = is_large or (box.tag == "div" and prose(box) > _LONGEST_BLURB)
            holds_most = is_large and prose(box) * 10 >= prose.total * 9
            # An article's own footer is where its corrections are noted.
            is_note = box.tag == "footer" and self._titles(_enclosing(box, "article") or box)
            if ((box.furniture and not is_note) or is_ranking) and not holds_most:
                self._drop(box)

    def _is_headline(self, number: int) -> bool:
        block = self._blocks[number]
        return bool(self._targets[number] and (block.heading or len(block.text) >= _HEADLINE))

    def _find_blurbs(self) -> dict[int, int]:
        """Each blurb's headline: the link before it, in a card or in a row of such pairs."""
        prose = Sums(not target and _is_prose(block) for block, target in self._with_targets())
        headlines = Sums(map(self._is_headline, range(len(self._blocks))))
        blurbs = {}
        for headline in self._headlines:
            for number in range(headline + 1, min(headline + 4, len(self._blocks))):
                block, above = self._blocks[number], self._blocks[headline]
                if self._is_headline(number) or self._is_title[number]:
                    break
                if _is_prose(block):
                    box = _around(block.box, headline)
                    is_card = prose(box) <= 2 and not prose.between(box.start, headline)
                    is_card = is_card and not self._titles(box)
                    is_row = headlines(box) >= max(prose(box) - 1, _LEAST_STORIES)
                    is_row = is_row and bool(above.heading) and above.box.parent is box
                    if (is_card or is_row) and len(block.text) <= _LONGEST_BLURB:
                        blurbs[number] = headline
                    break
        # A lone pair may be an article's byline and its lead.
        return blurbs if len(blurbs) > 1 else {}

    def _own_prose(self, number: int) -> int:
        block = self._blocks[number]
        if not self._is_read[number] or self._targets[number] or number in self._blurbs:
            return 0
        return len(block.text) if _is_prose(block) and _statement(block.text) else 0

    def _judge(self) -> None:
        stories = self._stories()
        is_front = target(self._url) == "/" and len(stories) >= _LEAST_STORIES
        if self._prose.total and not is_front:
            body = self._body()
            title = self._title(body)
            whole = _around(body, body.start if title is None else title)
            if len(stories) < _LEAST_STORIES or self._is_article(body, title, whole):
                self.kind = ContentKind.OTHER if title is None else ContentKind.ARTICLE
                self.statements = self._article(body, title, whole)
                return
            if title is not None and not self._teasers.between(title, body.end):
                # What introduces a list may be a very short article after all.
                self.statements = self._article(body, title, whole)
        if not (self._prose.total or is_front) and self._is_dated() and self._titles.total:
            # A paywall or a film may leave an article nothing but its headline.
            self.kind = ContentKind.ARTICLE
            self.statements = [
                self._blocks[self._is_title.index(True)].text,
                self._declared_picture(),
            ]
        elif len(stories) >= _LEAST_STORIES or self._blurbs:
            self.kind, self.stories = ContentKind.LIST, stories
        elif sum(len(self._blocks[number].text) for number in self._read()) >= _LEAST_TEXT:
            self.kind = ContentKind.OTHER
            blocks = [self._blocks[number] for number in self._read()]
            self.statements = [_statement(each.text) + _picture(each.picture) for each in blocks]
            self.statements += dict.fromkeys(href for block in blocks for href in block.links)

    def _is_dated(self) -> bool:
        return "article:published_time" in self._layout.properties

    def _declared_picture(self) -> str:
        return _picture(self._layout.properties.get("og:image", ""))

    def _stories(self) -> list[str]:
        """Beside teasers with a heading or a blurb, bare links are a box such as "latest"."""
        with_blurb = set(self._blurbs.values())
        full = [n for n in self._headlines if n in with_blurb or self._blocks[n].heading]
        for numbers in (full, self._headlines):
            urls = list(dict.fromkeys(self._targets[number] for number in numbers))
            own = [url for url in urls if _site(url) == _site(self._url)]
            if len(own) >= _LEAST_STORIES:
                return own
        return urls

    def _body(self) -> Box:
        """The smallest box with most of the prose, and with room for more than one paragraph."""
        least = self._prose.total * _BODY_SHARE
        body = next(box for box in reversed(self._layout.boxes) if self._prose(box) >= least)
        while body.parent and (_size(body) == 1 or body.tag in ("p", "tr", "tbody", "blockquote")):
            body = body.parent
        return body

    def _title(self, body: Box) -> int | None:
        """The highest heading before the body's prose that is no link, and of those the nearest."""
        first = next(n for n in range(body.start, body.end) if self._own_prose(n))
        last = max(n for n in range(first, body.end) if self._own_prose(n))
        headings = [
            number
            for number in self._read()
            if self._blocks[number].heading and not self._targets[number]
            if number < (last if self._is_title[number] else first)
        ]
        return min(headings, key=lambda n: (self._blocks[n].heading, -n), default=None)

    def _is_article(self, body: Box, title: int | None, whole: Box) -> bool:
        """Whether a page that has stories has them only beside an article of its own."""
        # A blog's front page has whole posts, each under a heading that links to it.
        linked = [n for n in self._headlines if self._blocks[n].heading]
        posts = sum(bool(self._prose.between(n, min(n + 4, len(self._blocks)))) for n in linked)
        if posts >= _LEAST_STORIES:
            return False
        if self._prose.total >= self._teasers.total:
            return True
        prose = [n for n in range(whole.start, whole.end) if self._own_prose(n)]
        if title is None or self._teasers.between(min(title, prose[0]), prose[0]):
            return False
        if self._layout.properties.get("og:type") == "article" or _enclosing(body, "article"):
            return True
        is_apart = self._teasers(whole) < self._prose(whole)
        return len(prose) >= (2 if is_apart else 3)

    def _article(self, body: Box, title: int | None, whole: Box) -> list[str]:
        self._drop_link_boxes(body)
        frame = _enclosing(whole, "article") or whole
        start = min(body.start, body.start if title is None else title)
        prose = [n for n in range(body.start, body.end) if self._own_prose(n)]
        if body is whole and title is not None:
            start = min([title, *prose[:1]])
        end = frame.end if frame.tag == "article" else body.end
        # An advert or a picture may split a body into boxes that are alike.
        shapes = {_shape(self._blocks[number]) for number in prose}
        statements = [self._declared_picture()]
        framed = (self._blocks[n] for n in self._read() if frame.start <= n < frame.end)
        hrefs = dict.fromkeys(href for block in framed for href in block.links)
        statements += filter(_is_attachment, map(self._resolve, hrefs))
        has_picture = False
        for number in self._read():
            block, is_inside = self._blocks[number], start <= number < end
            if self._targets[number] or number in self._blurbs:
                continue
            if block.picture:
                is_near = is_inside or (frame.start <= number < end and number >= start - 3)
                if is_near and (_enclosing(block.box, "figure") or not has_picture):
                    statements.append(_picture(block.picture))
                    has_picture = has_picture or is_inside
            elif is_inside:
                is_item = block.box.tag in _ITEMS and number >= body.start
                is_sentence = block.text.endswith(_SENTENCE_ENDS) or len(block.text) >= _PROSE
                if block.heading:
                    statements.append(block.text)
                elif is_item or is_sentence or self._is_lead_or_caption(number, title):
                    statements.append(_statement(block.text))
            elif self._own_prose(number) and block.box.tag == "p":
                is_note = number >= end and block.box.parent is whole and whole.tag == "div"
                if (is_note or _shape(block) in shapes) and frame.start <= number < frame.end:
                    statements.append(_statement(block.text))
        return statements

    def _is_lead_or_caption(self, number: int, title: int | None) -> bool:
        """These often lack a full stop. A date or a counter in the same place has figures."""
        block = self._blocks[number]
        is_placed = number - 1 == title or bool(number and self._blocks[number - 1].picture)
        is_worded = len(block.text) >= _SENTENCE and not any(map(str.isdigit, block.text))
        return block.box.tag == "figcaption" or (is_placed and is_worded)

    def _drop_link_boxes(self, body: Box) -> None:
        """Drops the boxes that are there to lead elsewhere, with their titles and their counts."""
        leads = Sums(map(bool, self._targets))
        site = _site(self._url)
        outward = Sums(bool(url) and _site(url) != site for url in self._targets)
        for box in self._layout.boxes:
            holds_body = box.start <= body.start and body.end <= box.end
            if box.tag in _CONTAINERS and leads(box) and not (holds_body or self._titles(box)):
                slogan = _LONGEST_LABEL if outward(box) else 0
                is_minor = self._prose(box) <= max(self._teasers(box), slogan)
                if is_minor and (box.tag in ("div", "section") or leads(box) * 2 >= _size(box)):
                    self._drop(box)


def _size(box: Box) -> int:
    return box.end - box.start


def _is_prose(block: Block) -> bool:
    least = _SENTENCE if block.text.endswith(_SENTENCE_ENDS) else _PROSE
    return len(block.text) >= least and not block.heading


def _statement(text: str) -> str:
    """Empty for a clock or a counter."""
    return "" if len(text) <= _LONGEST_LABEL and _TICKING.search(text) else _TOKEN.sub("", text)


def _picture(url: str) -> str:
    """A file's host and query may be a mirror's name and a signature, which change at will."""
    path = url.partition("?")[0]
    if not _PICTURE.search(path):
        return url
    return path.removeprefix("http:").removeprefix("https:").replace(f"//{authority(path)}", "", 1)


def _is_attachment(url: str) -> bool:
    return "?" not in url and is_file(url) and not _PICTURE.search(url)


def _site(url: str) -> str:
    return registered_domain(hostname(url))


def _shape(block: Block) -> tuple[str, ...]:
    outer = block.box.parent or block.box
    return block.box.tag, outer.tag, outer.classes


def _around(box: Box, number: int) -> Box:
    """The smallest box around this one that has the block of that number."""
    while box.parent and not box.start <= number < box.end:
        box = box.parent
    return box


def _enclosing(box: Box | None, tag: str) -> Box | None:
    while box and box.tag != tag:
        box = box.parent
    return box
