from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.job.seeds.reader import read_seed_list, read_seeds, read_seeds_file, seed_urls

TWO = ["https://a.is/x,y", "http://b.is/"]


def read(text, source="seeds.txt"):
    problems = []
    return list(read_seed_list(text, source, problems.append)), problems


@pytest.mark.parametrize(
    ("line", "seeds"),
    [
        ("example.is", "http://example.is/"),
        ("  HTTPS://Example.IS:443/A#top  # a note", "https://example.is/A"),
        ('"example.is/a",', "http://example.is/a"),
        ("\u201cexample.is\u201d\xa0", "http://example.is/"),
        ("<https://example.is>", "https://example.is/"),
        ("'https://a.is/wiki/Rock'", "https://a.is/wiki/Rock"),
        ("https://a.is/wiki/Rockin'", "https://a.is/wiki/Rockin'"),
        ("//example.is:8080", "http://example.is:8080/"),
        ("localhost", "http://localhost/"),
        ("[2001:db8::1]:81", "http://[2001:db8::1]:81/"),
        ("bücher.is/fréttir", "http://xn--bcher-kva.is/fr%C3%A9ttir"),
        ("a.is/fre\u0301ttir", "http://a.is/fr%C3%A9ttir"),
        ("ftp://example.is/pub/", "ftp://example.is/pub/"),
        ("http://a.is/annual report.pdf", "http://a.is/annual%20report.pdf"),
        ("http://a.is/;v=1,2", "http://a.is/;v=1,2"),
        ("http://a.is/?u=x,http://b.is/", "http://a.is/?u=x,http://b.is/"),
        ("http://a.is/x http://b.is/y.html", "http://a.is/x|http://b.is/y.html"),
        ("a.is, b.is", "http://a.is/|http://b.is/"),
        ("a.is b.is", "http://a.is/|http://b.is/"),
        ("Mbl.is\thttps://a.is/x,y\tdaily", "https://a.is/x,y"),
        ("The paper;https://a.is/;daily", "https://a.is/"),
        ("example.is Domain", "http://example.is/ domain"),
        ("example.is/a/ mode=host", "http://example.is/a/ host"),
        ("+example.is", "+http://(is,example,"),
        ("+http://example.is", "+http://(is,example,"),
        ("+https://example.is/", "+http://(is,example,)/"),
        ("+http://(is,", "+http://(is,"),
        ("https://(IS,example,)/News", "+http://(is,example,)/news"),
        ("-example.is/private/", "-http://(is,example,)/private/"),
        ("+192.0.2.1", "+http://(192.0.2.1)|+http://(192.0.2.1:"),
    ],
)
def test_lines_as_people_write_them(line, seeds):
    assert read(line) == (seeds.split("|"), [])


def test_bad_lines_are_reported_together_and_the_good_ones_kept():
    bad = [
        "nonsense",
        "2026",
        "me@example.is",
        "file:///etc/hosts",
        "http://",
        "http://http://a.is",
        "htp://a.is",
        "list.xlsx",
        "- https://a.is/",
        "+",
        "a" + ", " * 40_000 + "b",
        "a.is domian",
        "http://a.is/" + "x" * 100_000,
    ]
    seeds, problems = read("\n".join([bad[0], "a.is", "", *bad[1:], "b.is"]))
    assert seeds == ["http://a.is/", "http://b.is/"]
    assert [problem.split(":")[0] for problem in problems] == [
        f"seeds.txt, line {number}" for number in (1, *range(4, 16))
    ]
    assert 'Did you mean "domain"?' in problems[-2]


@pytest.mark.parametrize(
    "table",
    [
        'name,URL,contact\nA.is,"https://a.is/x,y",me@c.is\nB,b.is,\n',
        'Our URL list;;\n\nName;Website;Note\nA;https://a.is/x,y;"two\nlines"\n;;\nB; b.is ;\n',
        "Domain\tSeed URL\na.is\thttps://a.is/x,y\nb.is\tb.is\n",
        "url\nhttps://a.is/x,y\n# a note\nb.is\n",
        '1,"https://a.is/x,y",first\n2,b.is,second\n',
    ],
)
def test_tables(table, tmp_path):
    path, problems = tmp_path / "list.csv", []
    path.write_text(table, encoding="utf-8-sig", newline="\r\n")
    assert (list(read_seeds_file(path, problems.append)), problems) == (TWO, [])


def test_bad_rows_of_a_table():
    seeds, problems = read(
        'name,url,mode\nA,a.is,Host\nB,,\nC,c.is,hots\nD,d.is\n"E,e.is\nF,f.is\n'
    )
    assert seeds == ["http://a.is/ host", "http://d.is/"]
    assert [problem.split(":")[0][-6:] for problem in problems] == ["line 3", "line 4", "line 6"]


def test_seeds_stream():
    endless = (f"site{n}.is" for n in count())
    first = islice(seed_urls(read_seeds(endless, "seeds", pytest.fail)), 2)
    assert list(first) == ["http://site0.is/", "http://site1.is/"]


PIECES = [*"+-\"',;|\t #/()[]:?=%.é", "http://", "a.is", "is,", "url", " host", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_lines_that_read_back_as_themselves(text):
    for source in ("seeds.txt", "seeds.csv"):
        for seed in read(text, source)[0]:
            assert read(seed) == ([seed], [])
