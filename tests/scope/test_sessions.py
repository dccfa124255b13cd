"""Session ids in links: fetched as written, but never without end."""

import secrets
from collections import Counter

from archivecrawl.common.urls.keys import without_session
from archivecrawl.items import Entry, Hop, Link
from archivecrawl.scope.traps import SessionLinks
from tests.support.web import page

FORMS = [
    *("/java;jsessionid={}", "/php?PHPSESSID={:.26}", "/forum?t=1&sid={}"),
    *("/cold?CFID={0:.6}&CFTOKEN={0:.8}", "/(S({:.24}))/mvc/"),
]


def test_a_new_session_id_in_every_link_is_no_trap(runner, web):
    web.default = lambda hit: page(*(form.format(secrets.token_hex(16)) for form in FORMS))

    runner.crawl(web.url(), "-slimits.urls=100")

    fetches = Counter(map(without_session, web.paths()))
    assert {"/java", "/php", "/forum?t=1", "/cold", "/mvc/"} <= fetches.keys()
    assert fetches.total() < 20


def test_ids_that_one_page_lists_are_no_sessions():
    entry = Entry.for_seed("http://site.test/")

    def keys(*ids):
        links = [Link(f"http://site.test/show?sid={each * 32}", Hop.LINK) for each in ids]
        return {entry.key_for(link) for link in SessionLinks().limited(links)}

    assert len(keys(*"abcd")) == 4
    assert keys("a") == keys("b")
