import pytest
from msgspec.structs import replace

from archivecrawl.common.main_content import ContentKind
from tests.extract.reading import SITE, received
from tests.support.newspaper import CHAIN, words


def content_of(body, mime="text/html", **entry):
    capture = received(body, mime, **entry)
    config = capture.config
    capture.config = replace(config, frontier=replace(config.frontier, order="revisit"))
    CHAIN.extract_now(capture)
    assert not capture.annotations
    return capture.main_content


def teasers(numbers, form='<div><h3><a href="/s/{n}">{title}</a></h3><p>{blurb}.</p></div>'):
    return "".join(form.format(n=n, title=words(n, 6), blurb=words(-n, 18)) for n in numbers)


BARE = '<li><a href="/s/{n}">{title}</a> {n} readers'
STORY = {
    "headline": "Ferry runs aground",
    "lead": "The ferry ran aground at dawn, and nobody on board was hurt.",
    "picture": "/img/ferry.jpg",
    "first": f"{words(1, 30)}, and 120 passengers were taken ashore.",
    "short": "Repairs take 3 weeks.",
    "last": f"{words(2, 20)}, the captain said.",
}
TEXT = "<p>{first}</p><p>{short}</p>{advert}<p>{last}</p>"
LAYOUTS = {
    "semantic": f"""<header><h1><a href="/">Paper</a></h1>{{clock}}</header><main><article>
        <h1>{{headline}}</h1>{{age}}<p>{{lead}}</p><figure><img src="{{picture}}"></figure>
        <div>{TEXT}</div>{{counter}}</article></main><aside>{{box}}</aside>""",
    "plain divs": f"""{{clock}}<div><div>{{box}}</div><div><h1>{{headline}}</h1>{{age}}
        <div>{{lead}}</div><img src="{{picture}}"><div>{TEXT}</div>{{counter}}</div></div>""",
    "flat": f"""<body>{{clock}}<h1>{{headline}}</h1>{{age}}<img src="{{picture}}"><p>{{lead}}
        {TEXT}{{counter}}{{box}}""",
    "box in the text": f"""<div class="content-sidebar-wrap"><h2>{{headline}}</h2>
        <img src="{{picture}}"><p>{{lead}}</p>{{box}}{TEXT}{{age}}</div>""",
    "table": """<table><tr><td>{box}<td><h1>{headline}</h1><img src="{picture}">{age}
        {lead}<br><br>{first}<br>{short}<br>{last}</table>{clock}""",
}
BOXES = {
    "links": lambda n: f"<div><h3>Annað efni</h3><ol>{teasers(range(n, n + 5), BARE)}</ol></div>",
    "teasers": lambda n: f"<div><b>Nýjast</b>{teasers(range(n, n + 8))}</div>",
}


def article(layout, box, visit, **changes):
    return LAYOUTS[layout].format(
        **STORY | changes,
        box=BOXES[box](visit * 10),
        clock=f"<div>Monday 12:0{visit}</div><script>token = '{visit}'</script>",
        age=f"<p>{['', 'just now', 'Birt fyrir 5 mínútum.', 'Updated 2 hours ago.'][visit]}</p>",
        counter=f"<p>This story has been read {visit}00 times.</p>",
        advert=f'<div>{words(visit, 9)}! <div><a href="//shop.test/{visit}">Buy</a></div></div>',
    )


@pytest.mark.parametrize("box", BOXES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_article_changes_with_its_own_words_and_picture_alone(layout, box):
    first, *later = (content_of(article(layout, box, visit)) for visit in (1, 2, 3))
    assert first.kind is ContentKind.ARTICLE
    assert later == [first, first]
    for name, value in {
        "headline": "Ferry refloated",
        "lead": STORY["lead"].replace("nobody", "one man"),
        "picture": "/img/tug.jpg",
        "first": STORY["first"].replace("120", "121"),
        "short": "Repairs take 4 weeks.",
        "last": STORY["last"].replace("captain", "owner"),
    }.items():
        assert content_of(article(layout, box, 1, **{name: value})).digest != first.digest, name


@pytest.mark.parametrize("path", ["/", "/sport"])
@pytest.mark.parametrize(
    "form",
    [
        '<div><h3><a href="/s/{n}">{title}</a></h3><p>{blurb}.</p><span>{n} min</span></div>',
        '<h2><a href="/s/{n}">{title}</a></h2><p>{blurb}.</p>',
        '<a href="/s/{n}"><img src="/{n}.jpg"><h2>{title}</h2><p>{blurb}.</p></a>',
        '<article><h2><a href="/s/{n}">{title}</a></h2>' + "<p>{blurb}.</p>" * 4 + "</article>",
        BARE,
    ],
)
def test_a_section_is_its_stories(form, path):
    def section(numbers, visit):
        return content_of(
            f"""<header><h1>Sport</h1><p>All the sport, from every corner of the land.</p></header>
            <main>{teasers(numbers, form)}</main>
            <div><h4>Mest lesið</h4><ul>{teasers(range(visit, visit + 4), BARE)}</ul></div>
            <div><a href="http://shop.example/{visit}">{words(visit, 6)}</a></div>""",
            url=SITE + path,
        )

    first, reordered = section([1, 2, 3, 4], 10), section([4, 2, 1, 3], 20)
    assert first.kind is ContentKind.LIST
    assert [story.url for story in first.stories] == [f"{SITE}/s/{n}" for n in (1, 2, 3, 4)]
    assert (sorted(reordered.stories), reordered.digest) == (first.stories, first.digest)


BODY = "".join(f"<p>{words(n, 25)}.</p>" for n in range(4))
REMARK = f"<div><p>{words(9, 20)}.</p></div>"
ENTRY = f'<div><h3><a href="?post=7">{words(7, 6)}</a></h3><p>{words(8, 20)}.</p></div>'
NOTE = "<p>Correction: the ferry had two captains.</p>"


def story(top="", end="", body=BODY, tag="div", side=""):
    html = f"<{tag}><h1>Ferry aground</h1>{top}<div>{body}</div>{end}</{tag}><div>{side}</div>"
    content = content_of(html, url=f"{SITE}/ferry-runs-aground")
    assert content.kind is ContentKind.ARTICLE
    return content.digest


@pytest.mark.parametrize(
    "addition",
    [
        {"top": "<div>Nobody on board the ship was hurt</div>"},
        {"top": "<figure><figcaption>Photo: the coast guard</figcaption></figure>"},
        {"end": NOTE},
        {"end": f"<footer>{NOTE}</footer>", "tag": "article"},
        {"end": ENTRY * 3, "tag": "article"},
    ],
)
def test_a_lead_a_caption_a_correction_and_a_live_entry_are_changes(addition):
    assert story(**addition) != story(tag=addition.get("tag", "div"))


@pytest.mark.parametrize(
    "addition",
    [
        {"top": "<p>Published yesterday.</p>"},
        {"top": "<p>Birt fyrir 2 dögum.</p>"},
        {"top": "<div>Monday 3 May, 1,200 people have seen this</div>"},
        {"end": f'<div id="athugasemdir">{REMARK}</div>', "tag": "article"},
        {"end": f"<div><h3>Kommentarer (1)</h3>{REMARK}</div>", "tag": "article"},
        {"end": f'<div id="comments">{REMARK * 90}</div>'},
        {"side": '<p><a href="/today.pdf">Today</a></p>'},
    ],
)
def test_ages_comments_and_files_beside_the_article_are_no_change(addition):
    assert story(**addition) == story()


def test_a_dated_page_with_only_a_headline_is_an_article():
    dated = '<meta property="article:published_time" content="2024-05-03">'
    one, other = (story(dated, body="", side=teasers(range(n, n + 5))) for n in (1, 9))
    assert one == other


def test_a_query_names_a_story_only_where_the_path_does_not():
    def checksums(href):
        form = f'<h2><a href="{href}">{{title}}</a></h2>'
        return {each.checksum for each in content_of(teasers(range(5), form)).stories}

    assert len(checksums("/news-item?id={n}")) == 5
    assert checksums("/s/{n}?from=top") == checksums("/s/{n}?from=list")


def test_a_page_that_its_scripts_fill_is_left_to_its_bytes():
    assert content_of("<div>Loading</div><script>story = 1</script>").digest == ""


def test_a_table_of_figures_changes_with_a_cell():
    rows = "".join(f"<tr><td>Station {n}<td>{n}.5" for n in range(20))
    one, other = (content_of(f"<table>{rows}<tr><td>Sum<td>{n}</table>") for n in (1, 2))
    assert one.digest and other.digest not in ("", one.digest)


@pytest.mark.parametrize(
    "piece",
    ["<div>", "<a href=x>word ", "</b>", "<p><b>", "<h2><a href=/x>A</a></h2>", "<!--", "<"],
)
def test_broken_markup_is_read(piece):
    assert content_of(f"<html><h1>Title</h1><p>{words(1, 40)}.</p>{piece * 2000}").digest


@pytest.mark.parametrize(
    ("kind", "date", "xml"),
    [
        (
            "feed",
            86400,
            """<rss><channel><link>/</link><image><url>/logo.png</url><link>/</link></image>
            <pubDate>Sat, 03 Jan 1970 00:00:00 GMT</pubDate><item><link>/s/1</link>
            <pubDate>Fri, 02 Jan 1970 00:00:00 GMT</pubDate></item></channel></rss>""",
        ),
        (
            "feed",
            86400,
            """<feed><entry><link rel="edit" href="/e"/><link href="/s/1"/>
            <published>soon</published>
            <updated>1970-01-02T01:00:00+01:00</updated></entry></feed>""",
        ),
        (
            "feed",
            86400,
            """<urlset><url><image:image><image:loc>/a.jpg</image:loc></image:image><loc>/s/1</loc>
            <n:news><n:publication_date>1970-01-02</n:publication_date></n:news></url></urlset>""",
        ),
        ("sitemap", 0, "<urlset><url><loc>/s/1</loc><lastmod>0000</lastmod></url></urlset>"),
        ("article", 0, "<rss><channel><item><link>/s/1#comment-7</link></item></channel></rss>"),
    ],
)
def test_feeds_and_sitemaps(kind, date, xml):
    content = content_of(xml, "application/xml")
    assert content.kind == kind
    assert [(story.url, story.date) for story in content.stories] == [(f"{SITE}/s/1", date)]
