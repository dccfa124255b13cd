"""The corpus of XML, playlists, PDF and HTTP headers, and of responses that are mislabelled."""

import gzip
import zlib

import brotli
import pytest
from scrapy.http import HtmlResponse, Response

from archivecrawl.common.http.content_encoding import zstd
from archivecrawl.extract.response import extract_links
from tests.extract.reading import PAGE, SITE, assert_finds, chain, pdf, read, received, short

SITEMAP = """<?xml version="1.0"?><?xml-stylesheet href="s.xsl"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><priority>0.8</priority><loc> /a?x=1&amp;y=2 </loc><image:image><image:loc>/i</image:loc>
</image:image><xhtml:link rel="alternate" href="/is"/></url>
<url><loc>/b?bare&ampersand=1</loc><priority>nan</priority></url>
<url><loc><![CDATA[/c?x&y]]></loc></url><!-- <url><loc>/no</loc></url> --><url><loc>/cut-sho"""
IN_SITEMAP = "E:s.xsl M:/a?x=1&y=2 L:/i M:/is M:/b?bare&ampersand=1 M:/c?x&y"
XML = [
    (SITEMAP, IN_SITEMAP),
    ("<s:sitemapindex><s:sitemap><s:loc>/a.xml</s:loc></s:sitemap></s:sitemapindex>", "M:/a.xml"),
    (
        """<rss xmlns:a="http://ns.test/a"><channel><link>/</link><image><url>logo</url></image>
        <item><link>/a</link><guid isPermaLink="false">http://x.test/1</guid>
        <enclosure url="b.mp3"/><media:thumbnail url="c"/><itunes:image href="d"/>
        <description>&lt;img src="e"&gt;</description>
        <content:encoded><![CDATA[<a href="f">]]></content:encoded></item></channel></rss>""",
        "L:/ E:logo L:/a E:b.mp3 E:c E:d E:e L:f",
    ),
    (
        """<feed xml:base="/f/"><id>http://x.test/id</id><icon>/i</icon><entry xml:base="e/">
        <link href="a"/><link rel="enclosure" href="b"/><content type="xhtml"><div><img src="c"/>
        </div></content></entry></feed>""",
        "E:/i L:/f/e/a E:/f/e/b E:/f/e/c",
    ),
    (
        """<svg xmlns="http://www.w3.org/2000/svg"><style><![CDATA[@import "a";]]></style>
        <image xlink:href="b"/><use href="#c"/><a href="d"/><script href="e"/>
        <rect style="fill:url(f#g)"/></svg>""",
        "E:a E:b L:d E:e E:f",
    ),
    (
        """<svg><g inkscape:export-filename="/home/owl/logo.png"/><metadata>
        <cc:license rdf:resource="http://x.test/licenses/by/"/></metadata></svg>""",
        "",
    ),
    (
        """<feed><entry><author><uri>http://x.test/me</uri></author><source url="http://x.test/f"/>
        <category term="http://x.test/kind"/><thr:in-reply-to ref="http://x.test/1"/>""",
        "L:http://x.test/me L:http://x.test/f",
    ),
    ('<xsl:stylesheet><xsl:import href="a"/><img src="b"/><a href="{loc}"/>', "E:a E:b"),
    ('<x file="/a.png" v="1/2"><y>http://x.test/b</y><z>a.b</z></x>', "X:/a.png X:http://x.test/b"),
    ('<?xml version="1.0" encoding="latin1"?><rss><link>/þ</link>'.encode("latin-1"), "L:/%C3%BE"),
    ("<rss><link>/þ</link></rss>".encode("utf-16"), "L:/%C3%BE"),
    (
        '<!DOCTYPE rss SYSTEM "a.dtd" [<!ENTITY e "expanded">]><rss><link>/&e;</link></rss>',
        "L:/&e;",
    ),
]
DASH = [
    (
        """<BaseURL>v/</BaseURL><Period><AdaptationSet>
        <SegmentTemplate initialization="$RepresentationID$.i" timescale="10" duration="40"
         media="$RepresentationID$-$Number%02d$"/><Representation id="a"/>
        <Representation id="b"><SegmentTemplate startNumber="7"/></Representation>""",
        "E:v/a.i E:v/a-01 E:v/a-02 E:v/a-03 E:v/b.i E:v/b-07 E:v/b-08 E:v/b-09",
    ),
    (
        """<Period><AdaptationSet><Representation bandwidth="9">
        <SegmentTemplate media="$Bandwidth$-$Time$"><SegmentTimeline><S t="1" d="2" r="1"/>
        <S d="3" r="-1"/></SegmentTimeline></SegmentTemplate>""",
        "E:9-1 E:9-3 E:9-5 E:9-8",
    ),
    (
        """<Period><AdaptationSet><Representation><SegmentList><Initialization sourceURL="i"/>
        <SegmentURL media="a"/></SegmentList></Representation>
        <Representation><BaseURL>whole.mp4</BaseURL><SegmentBase/></Representation>""",
        "E:i E:a E:whole.mp4",
    ),
    (
        """<Period><AdaptationSet><Representation>
        <SegmentTemplate duration="2.0" endNumber="2" media="$Number$"/>""",
        "E:1 E:2",
    ),
]
HLS = """#EXTM3U\r
#EXT-X-MEDIA:TYPE=AUDIO,URI="a.m3u8"\r
#EXT-X-KEY:METHOD=AES-128,URI="/key"\r
# comment.ts\r
#EXTINF:4,title\r
1.ts\r
"""
HEADERS = [
    (302, ["Location: /a#b"], "R:/a"),
    (302, ["Location: /fréttir"], "R:/fr%C3%A9ttir"),
    (302, [b"Location: /fr\xe9ttir?\xe9"], "R:/fr%E9ttir?%E9"),
    (201, ["Location: /a", "Content-Location: b"], "I:/a I:b"),
    (200, ["Refresh: 0; url=a", "SourceMap: b.map"], "R:a E:b.map"),
    (200, ['Link: <a,b>; title="x,<y>"; rel=preload, <c>; rel="next"'], "E:a,b L:c"),
    (200, ["Link: <http://x.test>; rel=preconnect", "Link: nonsense"], ""),
]
MISLABELLED = [
    ("f('/a.png')", "application/x-js", {"hops": "E", "context": "script/@src"}, "X:/a.png"),
    ("p{a:url(a)}", "application/x-pointplus", {"hops": "E", "context": "link/@href"}, "E:a"),
    ("<head><img src=a>", "text/html charset=utf-8", {}, "E:a"),
    (gzip.compress(f"{SITE}/a".encode()), "application/gzip", {"hops": "PM"}, "M:/a"),
    ("<p><img src=a>", "", {}, "E:a"),
    ("Warning: x <img src=a>", "", {}, "E:a"),
    ("<!DOCTYPE html><img src=a>", "text/plain", {}, "E:a"),
    ("<!-- x --><html><img src=a>", "image/png", {}, "E:a"),
    ("<?xml version='1.0'?><html><script src='a'/><img src='b'/>", "text/xml", {}, "E:a E:b"),
    ("Write <img src=a> for an image", "text/plain", {}, ""),
    (b"\x89PNG\r\n<img src=a>", "text/html", {}, ""),
    (b"\0\0\0 ftyp<img src=a>", "", {}, ""),
    (SITEMAP, "text/html", {}, IN_SITEMAP),
    (SITEMAP.encode("utf-16"), "text/xml", {}, IN_SITEMAP),
    (f"<br />\n<b>Warning</b>: no such key{SITEMAP}", "text/html", {"hops": "PM"}, IN_SITEMAP),
    (gzip.compress(SITEMAP.encode()), "application/gzip", {"hops": "PM"}, IN_SITEMAP),
    (gzip.compress(b"<svg><image href='a'/>"), "", {"url": f"{PAGE}.svgz"}, "E:a"),
    (gzip.compress(SITEMAP.encode()), "application/gzip", {"hops": "L"}, ""),
    (f"{SITE}/a\r\nwords\n{SITE}/b", "text/plain", {"hops": "PM"}, "M:/a M:/b"),
    ("p{a:url(a)}", "text/plain", {"url": f"{PAGE}.css"}, "E:a"),
    ("p{a:url(a)}", "text/html", {"hops": "E", "context": "link/@href"}, "E:a"),
    ("import './a'", "", {"context": "script/@src"}, "E:a"),
    ('{"a":"/b.png"}', "text/html", {}, "X:/b.png"),
    (HLS, "application/octet-stream", {}, "E:a.m3u8 E:/key E:1.ts"),
    (pdf("http://x.test/a", "b", "mailto:c"), "text/html", {}, "L:http://x.test/a L:b"),
]


def numbered(rows):
    return [pytest.param(*row, id=str(number)) for number, row in enumerate(rows)]


@pytest.mark.parametrize(("xml", "expected"), numbered(XML))
def test_xml(xml, expected):
    assert_finds(expected, xml, "application/xml")


@pytest.mark.parametrize(("xml", "expected"), numbered(DASH))
def test_dash(xml, expected):
    assert_finds(expected, f'<MPD mediaPresentationDuration="PT9.5S">{xml}', "application/dash+xml")


def test_hls_with_variables():
    playlist = """#EXTM3U
#EXT-X-DEFINE:NAME="dir",VALUE="v1"
#EXT-X-DEFINE:QUERYPARAM="token"
#EXT-X-DEFINE:IMPORT="unknown"
#EXT-X-MAP:BYTERANGE="9@0", URI="{$dir}/init.mp4"
#EXT-X-DATERANGE:ID="a",X-ASSET-URI="break.m3u8"
{$dir}/1.ts?t={$token}
{$unknown}/2.ts"""
    expected = "E:v1/init.mp4 E:break.m3u8 E:v1/1.ts?t=7"
    assert_finds(expected, playlist, "application/x-mpegurl", url=f"{PAGE}?token=7")


@pytest.mark.parametrize(("status", "headers", "expected"), HEADERS)
def test_headers(status, headers, expected):
    assert_finds(expected, "<base href=/no/>", status=status, headers=headers)


@pytest.mark.parametrize(("body", "mime", "entry", "expected"), numbered(MISLABELLED))
def test_sniffing(body, mime, entry, expected):
    assert_finds(expected, body, mime, **entry)


def test_a_sitemaps_priorities_go_with_its_links():
    links = [link for link in read(SITEMAP, "text/xml").links if "?" in link.url]
    assert [link.sitemap_priority for link in links] == [0.8, None, None]


def test_feeds_and_pdfs_have_titles():
    feed = read("<rss><channel><title>News</title><language>is</language><item><title>No</title>")
    assert (feed.title, feed.language) == ("News", "is")
    assert read(pdf(title="Annual report")).title == "Annual report"


def test_a_prerequisite_gives_only_the_sitemaps_of_a_robots_txt():
    robots = {"hops": "P", "context": "robots", "headers": ["Link: <x>; rel=preload"]}
    text = "\ufeffSitemap: /a.xml\r# Sitemap: /no\nDisallow: /b.png\n SITEMAP : /c # d"
    assert_finds("M:/a.xml M:/c", text, "text/plain", **robots)
    assert_finds("", text, "text/plain", status=404, **robots)
    assert_finds("", "<img src=a>", **robots)
    assert_finds("", "Sitemap: /a.xml", hops="P", context="probe")


def test_an_error_page_gives_its_embeds_if_anyone_would_see_it():
    html = "<a href=a><img src=b><script>'/c.png'</script>"
    assert_finds("E:b", html, status=404, hops="L")
    assert_finds("E:b", html, status=500, hops="E", context="iframe/@src")
    assert_finds("", html, status=404, hops="E", context="img/@src")


def test_a_304_has_the_links_of_the_original():
    capture = received(status=304)
    capture.original = received("<a href=a>").exchange
    chain().extract_now(capture)
    assert short(capture) == ["L:a"]


def test_the_favicon_is_given_once_for_each_origin_that_has_a_page():
    extractors = chain(without=None)
    captures = [received("<p>", **entry) for entry in ({"hops": "E"}, {}, {})]
    for capture in captures:
        extractors.extract_now(capture)
    assert list(map(short, captures)) == [[], ["I:/favicon.ico"], []]


LONG = b"<img src=a>" + b" " * 300_000 + b"<img src=b>"


@pytest.mark.parametrize(
    ("encoding", "body", "expected"),
    numbered(
        [
            ("gzip", gzip.compress(LONG), "E:a E:b"),
            ("X-GZIP", gzip.compress(LONG[:20]) + gzip.compress(LONG[20:]) + b"junk", "E:a E:b"),
            ("deflate", zlib.compress(LONG), "E:a E:b"),
            ("deflate", zlib.compress(LONG, wbits=-15), "E:a E:b"),
            ("br", brotli.compress(LONG), "E:a E:b"),
            ("zstd", zstd.compress(LONG[:20]) + zstd.compress(LONG[20:]), "E:a E:b"),
            ("gzip, br", brotli.compress(gzip.compress(LONG)), "E:a E:b"),
            ("gzip", gzip.compress(LONG)[:100], "E:a"),
            ("gzip", gzip.compress(LONG)[:-8] + bytes(8), "E:a E:b"),
            *((name, LONG, "E:a E:b") for name in ("gzip", "br", "zstd", "deflate", "utf-8")),
        ]
    ),
)
def test_content_encodings(encoding, body, expected):
    assert_finds(expected, body, headers=[f"Content-Encoding: {encoding}"])


def test_the_extractors_work_on_any_scrapy_response():
    response = HtmlResponse(PAGE, body=b"<a href=a><img src=b>", headers={"Link": "<c>; rel=next"})
    assert [(link.url[-1], link.hop, link.context) for link in extract_links(response)] == [
        ("b", "E", "img/@src"),
        ("c", "L", "Link:"),
        ("a", "L", "a/@href"),
    ]
    assert [link.url for link in extract_links(Response(PAGE, body=pdf("/a")))] == [f"{SITE}/a"]
