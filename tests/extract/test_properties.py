"""Our own tokenizers and shortcuts, against libraries that follow the standards in full."""

import random

import pytest
import tinycss2
from selectolax.lexbor import LexborHTMLParser

from archivecrawl.common.urls import UrlJoiner, resolve
from archivecrawl.extract.css import css_references
from tests.extract.reading import PAGE, read


def jumbles(pieces, count, longest):
    chance = random.Random(0)
    return ("".join(chance.choices(pieces, k=chance.randint(1, longest))) for _ in range(count))


@pytest.mark.parametrize(
    "base", ["http://h.test/", "https://u:p@h.test:81/a/b/c?d/e", "http://h.test/a//", "ftp://h/a/"]
)
def test_the_quick_resolver_agrees_with_ada(base):
    pieces = [*"ab1_///..?:@#%\\ ;&=~-A'é", "../", "./", "//", "http://", "https://h:443/", "%2e"]
    resolver = UrlJoiner(base)
    for reference in jumbles(pieces, 15_000, 7):
        expected = None if reference[0] == "#" else resolve(reference, base)
        assert resolver.resolve_all([reference]) == [expected], reference


def test_html_gives_the_links_that_lexbor_finds():
    pieces = [
        *("<a", "<img", "<p", "<span", "<A", ">", ">", ">", "<", "</p>", '"', "'", " ", "=", "\n"),
        *(' href="h1"', ' href="#f"', " href=h2", " src='s1'", ' src="s2&amp;"', " SRC=s3&lt"),
        *(' href="h5?a&amp;amp;b"', ' href="h6&amp;c&lt;"', ' width="1"', ' align="'),
        *('<a href="h7?&#64;a&amp;#65;">', '<a href="h8?&#35;b#c">', '<a href="h&#57;?d#e&f">'),
        *(' class="', ' class="c"', ' id="i"', '<a href="h3">', "<img src=s4>", "<!--", "-->"),
        *("<!", "<?", "<title>", "</title>", "<textarea>", "</textarea>", "<style>", "</style>"),
    ]
    with_links = 0
    for html in jumbles(pieces, 3000, 12):
        nodes = LexborHTMLParser(html).css("[href], [src]")
        written = [node.attributes.get(name) or "" for node in nodes for name in ("href", "src")]
        expected = {resolve(x, PAGE) for x in written if x.strip()[:1] not in "#"} - {None}
        assert {link.url for link in read(html).links} == expected, html
        with_links += bool(expected)
    assert with_links > 500


def urls_by_tinycss2(tokens):
    for token in tokens:
        if token.type == "url":
            yield token.value
        elif token.type == "function" and token.lower_name == "url":
            yield from (part.value for part in token.arguments if part.type == "string")
        yield from urls_by_tinycss2(getattr(token, "arguments", getattr(token, "content", ())))


def test_css_gives_the_urls_that_tinycss2_finds():
    pieces = [
        *"ab()))\"' \n;:",
        "url(",
        " url(",
        " URL(",
        " url(c)",
        "/*",
        "*/",
        "\\61 ",
        "\\)",
        '\\"',
    ]
    with_urls = 0
    for css in jumbles(pieces, 10_000, 9):
        css += "\n"  # tinycss2 drops a string that the file ends in, and the standard keeps it
        expected = [*filter(None, urls_by_tinycss2(tinycss2.parse_component_value_list(css)))]
        assert [reference for reference, _, _ in css_references(css)] == expected, css
        with_urls += bool(expected)
    assert with_urls > 1000


@pytest.mark.parametrize("mime", ["text/html", "text/css", "text/javascript", "text/xml"])
def test_no_jumble_makes_an_extractor_fail(mime):
    pieces = [
        *"<>\"'`\\/(){}&#;= \n\0é\U0001f426",
        *("<a ", "href=", "srcset=", "style=", "onx=", "data-x=", "<script>", "</a>", "<![CDATA["),
        *(
            "url(",
            "@import",
            "import",
            "\\u",
            "\\ud800",
            "&#",
            "9" * 5000,
            "/a.png",
            "http://",
            "[",
        ),
        *("<title>", "<MPD>", "<urlset>", "<url>", "<loc>", "xml:base=", "<base href="),
    ]
    for text in jumbles(pieces, 1500, 15):
        assert all(link.url.isascii() for link in read(text, mime).links)
