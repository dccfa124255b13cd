from ipaddress import IPv4Address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls.addresses import AddressRanges
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.rules import Rule, Subject, build_rules
from tests.support.jobs import job_from

LINK = Subject("https://www.example.co.uk/News/a.pdf?x=1", "LLE", "http://via.is/from/here")
CAPTURE = Subject(
    LINK.url, LINK.hops, LINK.via, "", "", ["192.0.2.7"], 404, "video/mp4", 2000, "is-IS"
)


def rules_from(tables):
    job = job_from(f"filters.write = [{tables}]")
    return build_rules(job.config.filters["write"], "r", job.folder)


@pytest.mark.parametrize(
    ("kind", "holds", "fails", "words"),
    [
        ("url", r"pattern = '\.pdf'", "pattern = 'news'", r"\.pdf"),
        ("surt", "values = 'https://(uk,co,'", "values = 'http://(uk,org,'", "http://(uk,co,"),
        (
            "surt",
            "values = ['www.example.co.uk/news/']",
            "values = ['example.co.uk/news/']",
            "http://(uk,co,example,www,)/news/",
        ),
        ("host", "values = 'WWW.example.co.uk'", "values = 'example.co.uk'", "WWW.example.co.uk"),
        ("domain", "values = 'example.co.uk'", "values = 'ample.co.uk'", "example.co.uk"),
        ("domain", "pattern = '^example'", "pattern = '^www'", "^example"),
        ("tld", "values = ['is', '.uk']", "values = ['co']", "uk"),
        ("hops", "above = 2", "above = 3", ">2"),
        ("hop_path", "pattern = 'E$'", "pattern = 'X'", "E$"),
        ("referrer", "pattern = '/from/'", "values = 'via.is/to/'", "/from/"),
        ("ip", "values = '192.0.2.0/24'", "values = ['192.0.2.8', '::/0']", "192.0.2.0/24"),
        ("mime", "pattern = '^video/'", "values = 'video/ogg'", "^video/"),
        ("status", "values = [403, 404]", "below = 404", "404"),
        ("status", "above = 399, below = 500", "pattern = '^5'", ">399<500"),
        ("size", "above = '1kB'", "above = '2kB'", ">1000"),
        ("language", "values = 'is'", "values = ['i', 'en']", "is"),
    ],
)
def test_each_kind(kind, holds, fails, words):
    rejecting = rules_from(f"{{ reject = '{kind}', {holds} }}")
    assert rejecting.decide(CAPTURE) == (False, f"r[1]:{kind}:{words}")
    assert rules_from(f"{{ accept = '{kind}', {holds} }}").decide(CAPTURE).accepted
    assert rules_from(f"{{ reject = '{kind}', {fails} }}").decide(CAPTURE) is None
    assert rules_from(f"{{ reject = '{kind}', {holds}, invert = true }}").decide(CAPTURE) is None

    inverted = rules_from(f"{{ reject = '{kind}', {fails}, invert = true }}")
    assert not inverted.decide(CAPTURE).accepted
    is_unknown = kind in ("ip", "mime", "status", "size", "language")
    assert (rejecting.decide(LINK) is None) == (inverted.decide(LINK) is None) == is_unknown


def test_the_last_rule_with_an_opinion_wins():
    rules = rules_from(
        "{ reject = 'all' }, { accept = 'tld', values = 'uk' }, { reject = 'size', above = 0 }"
    )
    assert rules.decide(Subject("http://example.is/")) == (False, "r[1]:all")
    assert rules.decide(LINK) == (True, "r[2]:tld:uk")
    assert rules.decide(CAPTURE) == (False, "r[3]:size:>0")


class Shallow(Rule):
    def __init__(self, most):
        self.most = most

    def decide(self, subject):
        return False if len(subject.hops) / self.most > 1 else None


def test_a_users_rule_gets_its_options_and_may_fail(caplog):
    use = f"use = '{__name__}.Shallow'"
    decision = rules_from(f"{{ {use}, options = {{ most = 2 }} }}").decide(LINK)
    assert decision == (False, f"r[1]:{__name__}.Shallow")
    assert rules_from(f"{{ {use}, options = {{ most = 3 }} }}").decide(LINK) is None
    assert rules_from(f"{{ {use}, options = {{ most = 0 }} }}").decide(LINK) is None
    assert LINK.url in caplog.text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("reject = 'mim', pattern = 'x'", 'Did you mean "mime"?'),
        ("reject = 'url', patern = 'x'", 'Did you mean "pattern"?'),
        ("reject = 'url', pattern = '('", "not a regular expression"),
        ("reject = 'url', pattern = ''", "empty pattern"),
        ("reject = 'url'", "needs pattern"),
        ("reject = 'size', pattern = '1'", "It takes above or below"),
        ("reject = 'mime', pattern = 'x', values = 'y'", "a rule for each"),
        ("accept = 'all', reject = 'all'", "exactly one"),
        ("reject = 'ip', values = '192.0.2'", "expected an IP range"),
        ("reject = 'status', values = '4xx'", "expected a whole number"),
        ("reject = 'host', values = 'example.is/news'", 'needs the kind "surt"'),
        (f"use = '{__name__}.Shalow'", 'Did you mean "Shallow"?'),
        (f"use = '{__name__}.Shallow'", "missing 1 required"),
    ],
)
def test_mistakes_are_named(table, message):
    with pytest.raises(JobError) as raised:
        rules_from(f"{{ {table} }}")
    assert message in str(raised.value)
    assert "[1]" in str(raised.value)


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("a.b.example.is.", "example.is"),
        ("www.example.co.uk", "example.co.uk"),
        ("club.blogspot.com", "club.blogspot.com"),
        ("www.heron.test", "heron.test"),
        ("co.uk", "co.uk"),
        ("localhost", "localhost"),
        ("192.0.2.7", "192.0.2.7"),
    ],
)
def test_registered_domains(name, domain):
    assert registered_domain(name) == domain


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(24, 32))), st.integers(0, 255))
def test_ranges_agree_with_asking_each(pairs, last):
    networks = [f"192.0.2.{start}/{bits}" for start, bits in pairs]
    address = IPv4Address(f"192.0.2.{last}")
    expected = any(address in ip_network(network, strict=False) for network in networks)
    assert bool(AddressRanges(networks).find([f"::ffff:{address}"])) == expected
