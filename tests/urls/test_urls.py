import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from surt import surt

from archivecrawl.items import Entry, Hop, Link, hop_count
from archivecrawl.urls import PrefixSet, hostname, index_key, resolve, scope_surt, seen_key

ID = "0123456789abcdef0123456789ABCDEF"


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("/Path?B=1&a=2", "/Path?B=1&a=2"),
        ("/a#part", "/a"),
        ("/a?", "/a"),
        (f"/a;jsessionid={ID}.node1?x=1", "/a?x=1"),
        (f"/a?x=1&PHPSESSID={ID[:26]}&y=2", "/a?x=1&y=2"),
        (f"/a?sid={ID}", "/a"),
        ("/a?sid=42", "/a?sid=42"),
        (f"/a?newsid={ID}", f"/a?newsid={ID}"),
        ("/a?CFID=1&CFTOKEN=2&x", "/a?x"),
        (f"/a?PHPSESSID={ID};topic=5", "/a?topic=5"),
        (f"/a?sid={ID}0", f"/a?sid={ID}0"),
        (f"/(S({ID[:24]}))/a.aspx", "/a.aspx"),
        ("/%c3%a9", "/%C3%A9"),
    ],
)
def test_seen_key(path, key):
    assert seen_key(f"http://a.test{path}") == f"http://a.test{key}"


@pytest.mark.parametrize(
    ("url", "host", "expected"),
    [
        (
            "https://www.example.is:8443/A?b=1",
            "www.example.is",
            "http://(is,example,www,:8443)/a?b=1",
        ),
        ("http://me:pw@192.0.2.7/", "192.0.2.7", "http://(192.0.2.7)/"),
        ("http://[::1]:81/", "::1", "http://([::1]:81)/"),
    ],
)
def test_host_and_scope_surt(url, host, expected):
    assert (hostname(url), scope_surt(url)) == (host, expected)


pieces = st.sampled_from(
    [*"aB/.?&=%~:@+-_,!( ", "//", "www", "%2F", "%41", "..", "é", "1", "?a=", "&B", "sid=" + ID]
)
hosts = st.sampled_from(["a.is", "www.a.is", "www2.a.is", "www.is", "www", "a.is.", "127.0.0.1"])


@settings(max_examples=1000)
@given(
    st.sampled_from(["http", "https"]),
    hosts,
    st.sampled_from(["", ":80", ":443", ":0", ":8080"]),
    st.lists(pieces, max_size=8).map("".join),
)
def test_index_keys_are_the_surt_packages(scheme, host, port, path):
    url = resolve(f"{scheme}://{host}{port}/{path}")
    assert index_key(url) == surt(url)


words = st.text("ab/", max_size=5)


@given(st.lists(words), st.lists(words), words)
def test_a_prefix_set_finds_what_a_scan_would(initial, added, text):
    prefixes = PrefixSet(initial)
    for prefix in added:
        prefixes.add(prefix)
    expected = sorted({p for p in initial + added if text.startswith(p)}, reverse=True)
    assert list(prefixes.matches(text)) == expected


def test_a_long_hop_path_keeps_its_last_fifty_letters():
    entry = Entry.for_seed("http://a.test/")
    for hop in [Hop.LINK] * 61 + [Hop.EMBED]:
        entry = entry.follow(Link("http://a.test/", hop))
    assert (entry.hops, hop_count(entry.hops)) == ("12+" + "L" * 49 + "E", 62)
