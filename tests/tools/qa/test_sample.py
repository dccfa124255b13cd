"""Which pages QA opens."""

from archivecrawl.items import Entry, Hop, Link
from archivecrawl.tools.qa.sample import choose

SEED = Entry.for_seed("http://site.test/")


def linked(*paths):
    return [SEED.follow(Link(SEED.url + path, Hop.LINK, "a/@href")) for path in paths]


NEWS = linked(*(f"news/{n}" for n in range(500)))
RARE = linked("about", "shop/item?id=1", "shop/item?id=2")
TOOLS = linked(*(f"wiki?do=edit&id={n}" for n in range(500)))


def urls(pages, size, reviewed=(), is_real=lambda page: "do=edit" not in page.url):
    return [page.url.removeprefix(SEED.url) for page in choose(pages, size, reviewed, is_real)]


def test_every_shape_of_real_page_is_in_a_small_sample_whatever_the_order():
    pages = [*NEWS, *TOOLS, *RARE, SEED]
    chosen = urls(pages, 3)
    assert [url[:4] for url in chosen] == ["", "news", "shop", "abou"]
    assert urls(pages[::-1], 3) == chosen
    assert len(urls(pages, 50)) == 51


def test_reviewed_pages_stay_in_and_a_shape_of_tools_is_soon_given_up():
    assert urls([*NEWS, SEED], 0, {NEWS[7].url}) == ["", "news/7"]
    asked = []
    assert urls(TOOLS, 50, is_real=asked.append) == []
    assert 0 < len(asked) < 50
