"""Links on the pages of common programs, and what software.toml makes of each.

A case is a table's name, a page's source, a link's path and query as they are in its URL, and
"tool", "history" or "" for a link that is followed.
"""

_WIKI = '<script>RLCONF={"wgCanonicalNamespace":""}</script>'
#: The search form follows the content, whose own form has an ordinary page in its `title`.
_VECTOR = f"""{_WIKI}<form action="/w/index.php" id="mw-history-compare">
    <input type="hidden" name="title" value="Spjall:Lundi"></form>
    <form action="/w/index.php" id="searchform"><input type="search" name="search">
    <input type="hidden" name="title" value="Kerfissíða:Leit"></form>"""
_MONOBOOK = f"""{_WIKI}<form action="/index.php" id="searchform">
    <input type="hidden" value="Spezial:Suche" name="title"></form>"""
_MINERVA = f"""{_WIKI}<form action="/index.php" method="get" class="minerva-search-form">
    <input type="hidden" name="title" value="特別:検索"/></form>"""
#: A skin with no search form, on the history of a talk page.
_FEEDS = f"""{_WIKI}<link rel="alternate" type="application/atom+xml" title="Atom"
    href="/index.php?title=Discussion:Macareux&amp;feed=atom&amp;action=history"/>
    <link rel="alternate" type="application/atom+xml" title="Atom"
    href="/index.php?title=Sp%C3%A9cial:Modifications_r%C3%A9centes&amp;feed=atom"/>"""
_SPECIAL = "Kerfiss%C3%AD%C3%B0a"

_DOKUWIKI = '<link rel="stylesheet" href="/wiki/lib/exe/css.php?t=dokuwiki"/>'

_THEME = '<link rel="stylesheet" href="/blog/wp-content/themes/plain/style.css?ver=1">'
_OEMBED = (
    '<link href="http://a.test/blog/wp-json/oembed/1.0/embed?url=http%3A%2F%2Fa.test%2Fblog%2F'
)
_SHORTLINK = "<link rel='shortlink' href='http://a.test/blog/?p=7' />"
_POST = f'{_THEME}{_SHORTLINK}{_OEMBED}2024%2Fkria%2F" />'
_FRONT_PAGE = f'{_THEME}{_OEMBED}" />'
_PLAIN_POST = f'{_THEME}{_SHORTLINK}<link href="http://a.test/blog/index.php?rest_route=/" />'

_DRUPAL = '<meta name="Generator" content="Drupal 7 (http://drupal.org)" />'
_NODE = _DRUPAL + '<link rel="canonical" href="{}" />\n<link rel="shortlink" href="/node/5" />'

_LISTING = "<title>Index of /pub</title>"
_SORTED_LISTING = f'{_LISTING}<a href="maps/?C=M&amp;O=D">maps/</a>'


def _cases(software, page, tools="", history="", followed=""):
    kinds = {"tool": tools, "history": history, "": followed}
    return [(software, page, link, kind) for kind, links in kinds.items() for link in links.split()]


CASES = [
    *_cases(
        "MediaWiki",
        _VECTOR,
        tools=f"""
            /wiki/{_SPECIAL}:Leit /wiki/Special:WhatLinksHere/Lundi
            /w/index.php?title={_SPECIAL}:Innskr%C3%A1&returnto=Lundi&returntoquery=oldid%3D9
            /w/index.php?title={_SPECIAL}:Innskr%C3%A1&returnto=A&returntoquery=a%3D1%26oldid%3D9
            /w/index.php?title={_SPECIAL}:Innskr%C3%A1&returnto=A&returntoquery=a%3D1%26from%3DB
            /w/index.php?title={_SPECIAL}:Breytingar&from=20240102030405
            /w/index.php?title=Lundi&action=edit&section=1 /wiki/Lundi?veaction=edit
            /w/index.php?title=Lundi&action=info /w/index.php?title=Lundi&action=edit&oldid=9
            /w/index.php?title=Lundi&diff=prev&oldid=9 /w/index.php?title=Lundi&diff=9&oldid=8
            /w/index.php?title=Lundi&direction=prev&oldid=9 /w/index.php?title=Lundi&printable=yes
            /w/index.php?title=Lundi&action=history&offset=&limit=500
            /w/index.php?title=Lundi&action=history&dir=prev
            /w/index.php?title=Lundi&feed=atom&action=history /w/api.php?action=rsd""",
        history=f"""
            /w/index.php?title=Lundi&action=history /w/index.php?title=AT%26T&oldid=9
            /w/index.php?title=Lundi&action=history&offset=20240102030405%7C9
            /w/index.php?title=Lundi&offset=20240102030405&action=history
            /w/images/archive/5/5d/20240102030405%21Ledge.png
            /w/index.php?title={_SPECIAL}:Breytingar&feed=atom""",
        followed=f"""
            /wiki/Lundi /wiki/Spjall:Lundi /wiki/Mynd:Ledge.png /wiki/Special_relativity /wiki/Edit
            /w/index.php?title=Lundi /w/images/5/5d/Ledge.png /wiki/Special:FilePath/Ledge.png
            /w/index.php?title=Flokkur:Fuglar&pagefrom=Lundi /wiki/Special:MyLanguage/Lundi
            /w/index.php?title={_SPECIAL}:Allar_s%C3%AD%C3%B0ur&from=AT%26T&namespace=4
            /w/index.php?title=Mynd:Census.pdf&page=2 /shop/?action=information""",
    ),
    *_cases(
        "MediaWiki", _MONOBOOK, tools="/index.php/Spezial:Suche", followed="/index.php/Spezial"
    ),
    *_cases("MediaWiki", _MINERVA, tools="/index.php?title=%E7%89%B9%E5%88%A5:A"),
    *_cases("MediaWiki", _FEEDS, tools="/Sp%C3%A9cial:Journal", followed="/Discussion:Macareux"),
    *_cases("MediaWiki", _WIKI, tools="/wiki/Special:Log", followed="/wiki/Talk:Puffin"),
    *_cases(
        "DokuWiki",
        _DOKUWIKI,
        tools="""
            /wiki/doku.php?id=tern&do=edit /wiki/tern?do=login&sectok= /wiki/doku.php?id=tern&do=
            /wiki/doku.php?id=tern&do=index /wiki/doku.php?id=tern&ns=&tab_files=upload&do=media
            /wiki/doku.php?do=export_raw&id=tern /wiki/_export/xhtml/tern
            /wiki/doku.php?id=tern&rev=1700000000&do=diff""",
        history="""
            /wiki/doku.php?id=tern&do=revisions /wiki/doku.php?id=tern&do=revisions&first=20
            /wiki/doku.php/tern?rev=1700000000""",
        followed="""
            /wiki/doku.php?id=edit /wiki/doku.php?id=start&idx=cliffs /wiki/feed.php
            /wiki/lib/exe/detail.php?id=tern&media=ledge.png /wiki/lib/exe/fetch.php?media=a.pdf
            /wiki/doku.php?do=export_code&id=tern&codeblock=0 /gallery/?do=index""",
    ),
    *_cases(
        "WordPress",
        _POST,
        tools="""
            /blog/wp-login.php?redirect_to=%2F /blog/wp-admin/ /blog/wp-admin/post.php?post=7
            /blog/xmlrpc.php?rsd /blog/wp-json/ /blog/wp-json/wp/v2/posts/7 /blog/?p=7
            /blog/wp-json/oembed/1.0/embed?url=a /blog/2024/kria/feed/
            /blog/2024/kria/?replytocom=3 /blog/2024/kria/?share=twitter""",
        followed="""
            /blog/feed/ /blog/category/podcast/feed/ /blog/?p=8 /forum/?p=7 /blog/page/2/
            /blog/2024/kria/2/ /blog/2024/kria/comment-page-2/ /blog/?attachment_id=9
            /blog/wp-content/uploads/a.pdf /blog/wp-admin/admin-ajax.php?action=download&id=1
            /blog/wp-json/maps/v1/places /files/?share=8f3a""",
    ),
    *_cases("WordPress", "<style>.wp-block-group{}</style>", tools="/wp-login.php"),
    *_cases("WordPress", _FRONT_PAGE, followed="/blog/feed/"),
    *_cases(
        "WordPress",
        _PLAIN_POST,
        tools="/blog/?feed=rss2&p=7 /blog/index.php?rest_route=%2Foembed%2F1.0%2Fembed&url=a",
        followed="/blog/?p=7 /blog/?feed=rss2 /blog/?paged=2 /blog/?cat=3",
    ),
    *_cases(
        "Drupal",
        _NODE.format("/about"),
        tools="""
            /user/login?destination=node/5 /is/user/register /?q=user/password /filter/tips
            /comment/reply/5/12 /comment/reply/node/5/comment /comment/12 /node/5/edit /node/5
            /node/add/page /node/5/revisions/view/7/8 /node/5/revisions/7/revert
            /book/export/html/5 /birds?order=title&sort=asc""",
        history="/node/5/revisions /node/5/revisions?page=1 /?q=node/5/revisions/7/view",
        followed="""
            /node/6 /node/55 /node?page=1 /user/3 /taxonomy/term/2 /rss.xml /node/address
            /sites/default/files/a.pdf /birds?order=title&sort=asc&page=1 /comment/12-reasons""",
    ),
    *_cases("Drupal", _NODE.format("/node/5"), followed="/node/5"),
    *_cases(
        "phpBB",
        '<body id="phpbb" class="section-viewtopic">',
        tools="""
            /posting.php?mode=quote&p=9 /ucp.php?mode=login&sid=0a1b /mcp.php?i=main
            /app.php/post/9/report /search.php?search_id=unanswered /search.php?author_id=2&sr=posts
            /memberlist.php?mode=contactadmin /memberlist.php?mode=&sk=c&sd=d /viewonline.php
            /viewtopic.php?p=9 /viewtopic.php?f=2&t=5&p=9&sid=0a1b /viewtopic.php?t=5&view=print
            /viewtopic.php?f=2&t=5&view=next /viewforum.php?hash=0a&f=2&mark=topics""",
        followed="""
            /viewtopic.php?t=5 /viewtopic.php?f=2&t=5&st=0&sk=t&sd=a&start=15 /ucp.php?mode=terms
            /viewforum.php?f=2&start=25 /download/file.php?id=3&mode=view /app.php/feed
            /memberlist.php?mode=viewprofile&u=2 /memberlist.php?sk=c&sd=a&start=25
            /viewtopic.php?t=5&view=viewpoll /report.php?p=2""",
    ),
    *_cases(
        "Directory listing",
        _LISTING,
        tools="/pub/?C=N;O=D /pub/?C=M&O=A /pub/?C=S;O=A;F=1 /pub/?N=D",
        followed="/pub/maps/ /pub/a.txt /pub/?page=2",
    ),
    *_cases("Directory listing", _SORTED_LISTING, "/pub/?C=N&O=A", followed="/pub/maps/?C=M&O=D"),
]
