from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archivecrawl.tools.console import log_search
from archivecrawl.tools.console.log_search import Search, read_page

_STATUSES = {200: "captured", 404: "HTTP errors", -2: "failed", -9998: "left out", 1: None}


@settings(max_examples=60)
@given(
    entries=st.lists(st.tuples(st.sampled_from(list(_STATUSES)), st.text("aAbþ", max_size=8))),
    text=st.text("ab", max_size=2),
    outcome=st.sampled_from(["", "captured", "failed", "left out"]),
    count=st.integers(1, 5),
    block=st.integers(32, 100),
    time_limit=st.sampled_from([-1, 1000]),
)
def test_paging_either_way_finds_each_matching_line_once(
    tmp_path_factory, entries, text, outcome, count, block, time_limit
):
    lines = [f"{n}Z {status:5} {url}" for n, (status, url) in enumerate(entries)]
    expected = [
        line
        for line, (status, url) in zip(lines, entries, strict=True)
        if text in url.lower() and outcome in ("", _STATUSES[status])
    ]
    path = tmp_path_factory.getbasetemp() / "paged.log"
    path.write_text("".join(f"{line}\n" for line in lines) + "9Z   200 ab, half written", "utf-8")
    search = Search(text, outcome)

    with patch.multiple(log_search, _BLOCK=block + 30, _TIME_LIMIT=time_limit):
        backwards = [read_page(path, search, count)]
        while backwards[0].start:
            backwards.insert(0, read_page(path, search, count, before=backwards[0].start))
        forwards = [read_page(path, search, count, after=0)]
        while forwards[-1].end < forwards[-1].size:
            forwards.append(read_page(path, search, count, after=forwards[-1].end))

    for pages in (backwards, forwards):
        assert [line for page in pages for line in page.lines] == expected
        assert all(len(page.lines) <= count for page in pages)


def test_the_end_of_a_terabyte_is_read_without_the_rest(tmp_path):
    path = tmp_path / "sparse.log"
    with path.open("wb") as file:
        file.seek(10**12)
        file.write(b"\none\ntwo\nthree\n")
    assert read_page(path, Search(), 2).lines == ["two", "three"]


def _line(status, path, host="a.test", via="-"):
    rest = "text/html #001 20260301100004404+404 sha1:ABC404 - -"
    return f"2026-03-01T10:00:05.404Z {status:5} 404 http://{host}{path} L {via} {rest}"


_LINES = {
    "plain": _line(200, "/", "a.test:40412", "http://a.test/caf%C3%A9"),
    "missing": _line(404, "/gone"),
    "outside": _line(-5000, "/out"),
    "accent": _line(200, "/caf%C3%A9/a%20b"),
    "host": _line(200, "/", "þjóðminjasafn.is".encode("idna").decode()),
    "busy": _line(503, "/busy"),
}


@pytest.mark.parametrize(
    ("text", "outcome", "expected"),
    [
        ("404", "", ["missing"]),
        ("not found", "", ["missing"]),
        ("Out of scope", "", ["outside"]),
        ("-5000", "", ["outside"]),
        ("CAFÉ", "", ["accent"]),
        ("cafe\u0301/a b", "", ["accent"]),
        ("%c3%a9", "", ["accent"]),
        ("http://þjóðminjasafn.is/", "", ["host"]),
        ("03-01 10:00", "", list(_LINES)),
        ("", "failed", ["busy"]),
        ("(\udcff", "", []),
    ],
)
def test_the_crawl_log_is_searched_by_what_its_page_shows(tmp_path, text, outcome, expected):
    (path := tmp_path / "crawl.log").write_text("".join(f"{line}\n" for line in _LINES.values()))
    found = read_page(path, Search(text, outcome, is_crawl_log=True), 10)
    assert found.lines == [_LINES[name] for name in expected]
