import random

import pytest

from archivecrawl.extract.document import Document
from archivecrawl.extract.html.extractor import HtmlExtractor
from archivecrawl.extract.text import TextExtractor
from archivecrawl.frontier.traps.novelty import Novelty, SeenContent, with_repeated
from tests.extract.reading import SITE, received


def judge(seen, path, body):
    capture = received(body, url=SITE + path)
    document = Document(capture, capture.exchange)
    HtmlExtractor().extract(document)
    TextExtractor().extract(document)
    return seen.judge(capture, is_quick=False)


def is_new(first, second, paths=("/a", "/b")):
    seen = SeenContent()
    judge(seen, paths[0], f"<nav>Home</nav>{first}")
    return judge(seen, paths[1], f"<nav>Home</nav>{second}")[0] is Novelty.NEW


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("<p>Made at 10:15:01 in 0.03 s", "<p>Made at 10:15:02 in 0.11 s"),
        ("<p>Request 7f3ac91b2e", "<p>Request c01dd00d4a"),
        ("<h1>lunes, 3 de marzo de 2031", "<h1>jueves, 12 de junio de 2031"),
        ("<h1>Events on Tuesday, May 6th, 2031", "<h1>Events on Friday, June 13th, 2031"),
        ("<h1>Nothing about puffin", "<h1>Nothing about Þerna"),
        ("<SCRIPT>n=abcdef</SCRIPT>", "<SCRIPT>n=ghijkl</SCRIPT>"),
        ("<li>Tern<li>Eider<li>Raven", "<li>Raven<li>Tern"),
        ("<p>tern, eider, raven", "<p>raven, tern, eider"),
        ("<!-- from alpha --><style>a{}</style>", "<!-- from beta --><style>b{}</style>"),
        ('<script>n="kq9Z+abcd/ef"</script>', '<script>n="wxyz+p1Qr/st"</script>'),
        ('<img src="/hit?page=puffin&t=1700000001">', '<img src="/hit?page=þerna&t=1700000002">'),
        ('<link rel="prefetch" href="/1">', '<link rel="prefetch" href="/2">'),
        ("<td>61<td>62<td>63<td>64<td>65", "<td>66<td>67<td>68<td>69<td>70"),
    ],
)
def test_not_new(first, second):
    assert not is_new(first, second, ("/puffin", "/%C3%BEerna"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("<h1>Tern", "<h1>Eider"),
        ("<p>&#1072;&#1073;", "<p>&#1074;&#1075;"),
        ("<styled-text>Tern", "<styled-text>Eider"),
        ("<script>a('A tern was here')</script>", "<script>a('An eider was here')</script>"),
        ("<p>Tern walk, 3 March 2031", "<p>Eider walk, 3 March 2031"),
        ("<p>2024年にツノメドリを見た", "<p>2024年にアジサシを見た"),
        ('<img src="/1.jpg">', '<img src="/2.jpg">'),
        (
            '<img src="//cdn.test/0cc175b9c0f1b6a8.jpg">',
            '<img src="//cdn.test/92eb5ffee6ae2fec.jpg">',
        ),
        ('<script>a("A tern was here")</script>', '<script>a("An eider was here")</script>'),
        ("<td>1.5<td>2.5<td>180<td>7,200", "<td>1.5<td>2.5<td>185<td>7,200"),
    ],
)
def test_new(first, second):
    assert is_new(first, second)


def test_a_saved_template_stands_in_for_what_was_forgotten():
    template = "<nav>Home</nav><footer>Made at 10:15</footer>"
    judge(earlier := SeenContent(), "/a", f"{template}Tern")
    saved = with_repeated(b"", judge(earlier, "/b", f"{template}Eider")[1])
    (later := SeenContent()).restore("site.test", saved)
    assert judge(later, "/c", template)[0] is not Novelty.NEW


def test_any_markup_can_be_judged():
    chance, seen = random.Random(7), SeenContent()
    pieces = ["<", ">", "<script>", "</script", "<style", "<!--", "-->", '"', "\\", "é", "٣", " "]
    pieces += ["2031", "3. mars ", "<td>", "9" * 5000, "<img src=", "<media>", "&amp;", "a"]
    for number in range(500):
        body = "<html>" + "".join(chance.choices(pieces, k=30))
        judge(seen, f"/{number}?a=%ff&b", body)
        assert judge(seen, "/again", body)[0] is Novelty.COPY
