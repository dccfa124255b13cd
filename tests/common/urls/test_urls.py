import random
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from surt import surt

from archivecrawl.common.urls import PrefixSet, hostname, index_key, resolve, scope_surt, seen_key
from archivecrawl.common.urls.keys import without_session
from archivecrawl.items import Entry, Hop, Link, hop_count

ID = "0123456789abcdef0123456789ABCDEF"


@pytest.mark.parametrize(
    ("path", "plain"),
    [
        ("/Path?B=1&a=2", "/Path?B=1&a=2"),
        (f"/a;jsessionid={ID}.node1?x=1", "/a?x=1"),
        (f"/a?x=1&PHPSESSID={ID[:26]}&y=2", "/a?x=1&y=2"),
        (f"/a?sid={ID}", "/a"),
        ("/a?sid=42", "/a?sid=42"),
        (f"/a?newsid={ID}", f"/a?newsid={ID}"),
        ("/a?CFID=1&CFTOKEN=2&x", "/a?x"),
        (f"/a?PHPSESSID={ID};topic=5", "/a?topic=5"),
        (f"/a?sid={ID}0", f"/a?sid={ID}0"),
        (f"/(S({ID[:24]}))/a.aspx", "/a.aspx"),
    ],
)
def test_without_session(path, plain):
    assert without_session(f"http://a.test{path}") == f"http://a.test{plain}"


def test_urls_share_a_seen_key_only_if_they_share_an_index_key():
    chance, index_keys, urls = random.Random(3), defaultdict(set), set()
    names = ["jsessionid", "PHPSESSID", "sid", "ASPSESSIONIDabcdefgh", "CFID", "CFTOKEN", "a"]
    values = ["", "1", ID, ID[::-1], ID[:26], ID[6:], "a" * 24, "b" * 24]
    paths = ["a", "a/", "%c3%a9", "%C3%A9", "a;jsessionid=1", f"a;jsessionid={ID}"]
    paths += [f"(S({id_}))/a{end}" for id_ in values[-2:] for end in ("", ".aspx")]
    for _ in range(5000):
        fields = [f"{chance.choice(names)}={chance.choice(values)}" for _ in range(3)]
        query = chance.choice(["&", "&", "&&", ";"]).join(fields[: chance.randrange(4)])
        url = f"http://a.test/{chance.choice(paths)}{query and '?'}{query}"
        urls.add(url)
        index_keys[seen_key(url + chance.choice(["", "#top"]))].add(surt(url))
    assert [key for key, found in index_keys.items() if len(found) > 1] == []
    assert len(index_keys) < len(urls)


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


@pytest.mark.slow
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
