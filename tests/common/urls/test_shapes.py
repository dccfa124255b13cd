import random
from itertools import product

import pytest

from archivecrawl.common.urls.shapes import UrlShapes, has_shape

SITE = "http://site.test"
NAMES = ["".join(letters) for letters in product("abcde", repeat=2)]


def shapes_of(targets):
    """The shapes once all of the URLs have been seen."""
    shapes = UrlShapes()
    return [{shapes.shape_of(SITE + each) for each in targets} for _ in range(3)][-1]


@pytest.mark.parametrize(
    ("target", "shape"),
    [
        ("/", "/"),
        ("/news/story-12.html", "/news/story-{n}.html"),
        ("/2024/03/05/", "/{n}/{n}/{n}/"),
        ("/day?d=2031-03-05", "/day?d={date}"),
        ("/caf%C3%A9", "/caf%C3%A9"),
        ("/t?t=4&s=0cc175b9c0f1b6a831c399e269772661", "/t?s=*&t={n}"),
        ("/git?p=birds;a=log", "/git?a=log&p=*"),
        ("/list?flag", "/list?flag="),
    ],
)
def test_the_shape_of_a_first_url(target, shape):
    assert UrlShapes().shape_of(SITE + target) == shape


def test_few_values_are_kept_and_many_are_not():
    pages = [f"/doku.php?id={name}&do={do}" for name in NAMES for do in ("edit", "diff")]
    sections = [f"/{section}/{name}" for name in NAMES for section in ("news", "tags")]
    assert shapes_of(pages + sections) == {
        "/doku.php?do=diff&id=*",
        "/doku.php?do=edit&id=*",
        "/news/*",
        "/tags/*",
    }


def test_facets_have_few_shapes():
    choices = [["", *(f"{name}={value}" for value in "wxyz")] for name in "abcdef"]
    shapes = shapes_of(["/shop?" + "&".join(filter(None, each)) for each in product(*choices)])
    assert len(shapes) < 250
    assert "/shop?{3+ parameters}" in shapes


def test_a_url_has_its_own_shape_and_no_other_kind_of_page_has():
    chance, shapes = random.Random(19), UrlShapes()
    words = [*NAMES, "", "12", "2024-01", "a1b2c3d4", "x-7", "%C3%A9", "*", "a=b"]
    for _ in range(3000):
        query = "&".join(f"{n}={chance.choice(words)}" for n in chance.sample(NAMES, 4))
        query = "&".join(query.split("&")[: chance.randrange(5)])
        url = f"{SITE}/{'/'.join(chance.choices(words, k=chance.randint(1, 3)))}?{query}"
        shape = shapes.shape_of(url)
        assert has_shape(url, shape), (url, shape)
        assert not has_shape(url.replace("?", "/more?"), shape)
    assert not has_shape(f"{SITE}/w?id=a", "/w?do=edit&id=*")
    assert not has_shape(f"{SITE}/w?id=a&do=diff", "/w?do=edit&id=*")
    assert not has_shape(f"{SITE}/w?id=a", "/w?{2 parameters}")
