"""The corpus of HTML. Each row gives all that must be found: any other link fails it."""

# ruff: noqa: E501 (a case to a line)

import pytest

from tests.extract.reading import SITE, assert_finds, read, short

ELEMENTS = [
    ('<a href="a">x</a><area href=b><A HREF=\'c\'><a class="k" href="d#e" id="i">', "L:a L:b L:c L:d"),
    ("<img src=a lowsrc=b dynsrc=c longdesc=d usemap=#m>", "E:a E:b E:c E:d"),
    ("<frameset><frame src=a></frameset><iframe src=/map.html></iframe>", "E:a E:/map.html"),
    ("<body background=a><td background=b><bgsound src=c><input type=image src=d>", "E:a E:b E:c E:d"),
    ("<video src=a poster=b><source src=c><track src=d></video><audio src=e>", "E:a E:b E:c E:d E:e"),
    ("<q cite=a><blockquote cite=b><ins cite=c><html manifest=d>", "L:a L:b L:c E:d"),
    ("<embed src=a><object data=b><param name=movie value=c></object>", "E:a E:b E:c"),
    ("<applet codebase=j code=x.Main archive='a.jar, b.jar'>", "E:j/x/Main.class E:j/a.jar E:j/b.jar"),
    ("<object classid=clsid:D27C codebase=http://x.test/f.cab#v data=m.swf>", "E:m.swf"),
    ("<object codebase=/plug data=a.swf>", "E:a.swf X:/plug/a.swf"),
    ("<param name=FlashVars value='file=%2Fv.flv&amp;auto=true'>", "X:/v.flv"),
    ("<form action=a><button formaction=b><button formaction=c formmethod=post>", "L:a L:b"),
    ("<form method=POST action=a><input formaction=b><input formaction=c formmethod=get>", "L:c"),
    ("<select><option value=/news/><option value=3><option value=en/GB>", "X:/news/"),
    ("<link rel='Shortcut Icon' href=a><link rel=stylesheet href=b>", "E:a E:b"),
    ("<link rel=manifest href=a><link rel=modulepreload href=b>", "E:a E:b"),
    ("<link rel=apple-touch-icon href=a><link rel=next href=b><link rel=sitemap href=c>", "E:a L:b M:c"),
    ("<link rel=preload as=image imagesrcset='a 1x, b 2x'>", "E:a E:b"),
    ("<link rel='preconnect dns-prefetch' href=//x.test><link rel=pingback href=p>", ""),
    ("<my-player src=a></my-player><amp-img src=b>", "E:a E:b"),
    ("<a href=ftp://x.test/f><a href=mailto:a@x.test><a href=tel:1><img src=data:,x>", "L:ftp://x.test/f"),
    ("<a href=''><a href='#top'><img src><a href='{{ url }}'><img src=\"${x}\">", ""),
    ('<a href="/u/{userId}"><a href="/u/<%= id %>">', ""),
    ("<a href='http://[bad'><a href='http://a b/'><a href=good>", "L:good"),
]  # fmt: skip
IMAGES = [
    ("<img srcset='owl-s.png 300w, owl-l.png 900w'>", "E:owl-s.png E:owl-l.png"),
    ("<picture><source srcset='owl-s.png 300w,owl-l.png 900w'>", "E:owl-s.png E:owl-l.png"),
    ("<img srcset='w_1,h_2/a.png 1x, b.png, data:image/gif;base64,AA 3x'>", "E:w_1,h_2/a.png E:b.png"),
    ("<img data-src=a.png data-srcset='b.png 1x, /c 2x' data-lazy-src=/d>", "E:a.png E:b.png E:/c E:/d"),
    ("<div data-bg=a.jpg data-original=b.jpg data-background-image='url(c)'>", "E:a.jpg E:b.jpg E:c"),
    ("<img data-mobile-srcset='a.jpg 1x, b.jpg 2x' data-srcset-webp='c.webp 1x' nitro-lazy-src=/d>", "E:a.jpg E:b.jpg E:c.webp E:/d"),
    ("<div data-bgset='a.jpg 1x [(max-width: 700px)] | b.jpg'><img data-src='Lundi og co.jpg'>", "E:a.jpg E:b.jpg E:Lundi%20og%20co.jpg"),
    ("<img data-src='/a_{width}x.jpg'><img src='<?php echo $x ?>'><img src='[[item.src]]'>", ""),
    ("<astro-island component-url=/a.js></astro-island><script data-main=js/app></script>", "X:/a.js E:js/app.js"),
    ("<div data-lazy=true data-bg=#fff data-original=16/9 data-id=a.b data-date=3/4/2031>", ""),
    ("<p data-file=application/pdf data-bg='rgb(0 0 0 / 50%)' data-src=png data-image=thumb/owl>", "X:thumb/owl"),
    ("<img data-interchange='[/a.jpg, small], [b, (min-width: 9em)]' data-bg-set='c.jpg 1x'>", "E:/a.jpg E:b E:c.jpg"),
    ("<div data-zoom=/z.jpg data-href=/next data-o='{\"u\":\"/j.png\"}'>", "X:/z.jpg X:/next X:/j.png"),
    ("<meta property=og:image content=/a><meta name=twitter:image content=b.png>", "E:/a E:b.png"),
    ("<meta property=og:image:width content=9><meta property=og:image:type content=image/png>", ""),
    ("<meta property=og:site_name content=Puffinbank.test><meta name=author content=A.png>", ""),
    ("<meta name=citation_pdf_url content=/a><meta name=x content=/b.xml>", "L:/a X:/b.xml"),
]  # fmt: skip
BASES = [
    ("<base href=/shop/><a href=item7></a><base href=/other/>", "L:/shop/item7"),
    ("<a href=a><base target=_top><base href=//cdn.test/x/y>", "L:http://cdn.test/x/a"),
    ("<base href='javascript:0'><a href=a>", "L:a"),
    ("<!-- <base href=/no/> --><iframe srcdoc='<base href=/no/>'></iframe><a href=a>", "L:a"),
    ("<meta http-equiv=Refresh content='5; URL=/a'>", "R:/a"),
    ("<meta content=\"0;url='b c'\" http-equiv=refresh>", "R:b%20c"),
    ("<meta http-equiv=refresh content='0,c'><meta http-equiv=refresh content=30>", "R:c"),
]
INLINE = [
    ("<style>@import 'a'; p{background:url(b)}</style><p style='x:url(&quot;c&quot;)'>", "E:a E:b E:c"),
    ("<script src=a></script><script>load('/b.png')</script>", "E:a X:/b.png"),
    ("<script type=module>import x from './a.js'; import 'bare'</script>", "E:a.js"),
    ('<script type=importmap>{"imports":{"x":"/x.js","y/":"/y/"}}</script>', "E:/x.js"),
    ('<script type=application/ld+json>{"@context":"https://schema.org/","image":"\\/a.jpg"}</script>', "X:/a.jpg"),
    ('<script type=application/ld+json>{"sameAs":["https://x.test/me"],"logo":"https://x.test/a.png"}</script>', "L:https://x.test/me X:https://x.test/a.png"),
    (r'<script src=/s/_next/static/a.js></script><script>f.push([1,"4:I[\"static/chunks/b.js\"]"])</script>', "E:/s/_next/static/a.js X:/s/_next/static/chunks/b.js"),
    ("<p onclick=\"location.href='/a'\"><a href=\"javascript:open('b.html')\">", "X:/a X:b.html"),
    ("<svg><image href=a /><use xlink:href='b#i'/><use href=#c /><a xlink:href=d>", "E:a E:b L:d"),
    ("<svg><title/><style/><path fill='url(#a)' filter='url(f.svg#b)'/></svg><img src=c>", "E:f.svg E:c"),
    ("<iframe srcdoc='&lt;img src=a&gt;<iframe srcdoc=\"<img src=b>\">'></iframe>", "E:a E:b"),
    ("<noscript><img src=a></noscript><template><img src=b></template>", "E:a E:b"),
    ("<noframes><a href=a></noframes><script type=text/template><img src=b></script>", "L:a E:b"),
    ("<!--[if lt IE 9]><script src=a></script><![endif]--><![if !IE]><img src=b><![endif]>", "E:a E:b"),
]  # fmt: skip
BROKEN = [
    ("<!-- <img src=a> --><!--><img src=b><!-- --!><img src=c><!-- <img src=d>", "E:b E:c"),
    ("<textarea><img src=a></textarea><title><img src=b></TITLE ><xmp><img src=c>", ""),
    ("<p title='<img src=a>'><p class=\"<img src=b>\"><img alt='>' src=c>", "E:c"),
    ("<img/src=a><img\nsrc\n=\n'b'alt=x><img src=c src=d>< img src=e>", "E:a E:b E:c"),
    ("<a href='?a=1&copy=2&amp;b=&#x41;&lt'>", "L:page?a=1&copy=2&b=A%3C"),
    ('<a href="  /a\n/b "><a href="\\c"><img src=cut-sho', "L:/a/b L:/c"),
    ("<script>if (a<b) x = '</scriptx>'</script><img src=a>", "E:a"),
]


@pytest.mark.parametrize(("html", "expected"), ELEMENTS + IMAGES + BASES + INLINE + BROKEN)
def test_corpus(html, expected):
    assert_finds(expected, html)


def test_a_url_is_an_embed_before_it_is_a_link_and_then_no_guess():
    html = "<script>'/a.png'; '/b.png'</script><a href=/a.png><a href=/a.png#x><img src=/a.png>"
    assert short(read(html)) == ["E:/a.png", "L:/a.png", "X:/b.png"]


def test_contexts_are_heritrixs_and_hold_no_text_from_the_page():
    html = (
        "<img src=a><x-secret src=b data-secret=/c.png secret-lazy-src=/f style=x:url(d)><a href=e>"
    )
    contexts = {link.context for link in read(html).links}
    assert contexts == {"img/@src", "*/@src", "*/@data-*", "*/@data-src", "css", "a/@href"}


@pytest.mark.parametrize(
    ("start", "mime", "codec", "text", "path", "query"),
    [
        ("", "text/html", "utf-8", "þ", "%C3%BE", "%C3%BE"),
        ("", "text/html; charset=ISO-8859-1", "cp1252", "þ€", "%C3%BE%E2%82%AC", "%FE%80"),
        ("<meta charset=shift_jis>", "text/html", "cp932", "表", "%E8%A1%A8", "%95\\"),
        ("<meta charset=utf-8>", "text/html;charset=koi8-r", "koi8-r", "я", "%D1%8F", "%D1"),
        ("<meta charset=latin1>", "text/html", "ascii", "&#1103;", "%D1%8F", "%26%231103%3B"),
        ("\ufeff", "text/html; charset=latin1", "utf-8", "þ", "%C3%BE", "%C3%BE"),
        ("\ufeff", "", "utf-16-le", "þ", "%C3%BE", "%C3%BE"),
        ("", "text/html; charset=nonsense", "utf-8", "þ", "%C3%BE", "%C3%BE"),
    ],
)
def test_paths_are_escaped_in_utf8_and_queries_in_the_pages_encoding(
    start, mime, codec, text, path, query
):
    html = f'{start}<a href="/{text}?q={text}">'.encode(codec)
    assert [link.url for link in read(html, mime).links] == [f"{SITE}/{path}?q={query}"]


def test_title_and_language():
    capture = read("<html lang=is-IS><title>\n Lundi &amp;\tco </title><svg><title>icon</title>")
    assert (capture.title, capture.language) == ("Lundi & co", "is-IS")
    capture = read("<html lang='{{x}}'><svg><title>icon</title>", headers=["Content-Language: fo"])
    assert (capture.title, capture.language) == ("", "fo")


@pytest.mark.parametrize(
    ("meta", "header", "expected"),
    [
        ("name=ROBOTS content='NoIndex,nofollow'", "", {"noindex", "nofollow"}),
        ("name=archivecrawl content=none", "noarchive", {"noindex", "nofollow", "noarchive"}),
        ("name=otherbot content=nofollow", "otherbot: noindex, nofollow", set()),
        ("", "archivecrawl: max-snippet: 5, nofollow", {"nofollow"}),
    ],
)
def test_robots_directives_are_noted_and_obeyed_only_by_a_setting(meta, header, expected):
    response = {
        "body": f"<meta {meta}><a href=a><img src=b>",
        "headers": [f"X-Robots-Tag: {header}"],
    }
    assert read(**response).robots_directives == expected
    assert_finds("L:a E:b", **response)
    obeyed = "E:b" if "nofollow" in expected else "L:a E:b"
    assert_finds(obeyed, **response, settings={"obey_nofollow": True})
