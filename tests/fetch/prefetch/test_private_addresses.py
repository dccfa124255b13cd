import pytest

from archivecrawl.common.urls.addresses import is_private
from archivecrawl.fetch.prefetch.private_addresses import is_private_seed
from tests.support.jobs import job_from
from tests.support.nameserver import nameserver
from tests.support.proxy import act_as_proxy
from tests.support.web import page, redirect, slowly

PRIVATE = """
127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255
:: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::
"""
PUBLIC = "130.208.0.1 172.32.0.1 2a00:c88::1 ::ffff:130.208.0.1 64:ff9b::130.208.0.1"


def test_which_addresses_are_private():
    assert list(filter(is_private, f"{PRIVATE} {PUBLIC}".split())) == PRIVATE.split()


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("127.0.0.1", True),
        ("[::1]", True),
        ("localhost", True),
        ("app.localhost", True),
        ("staging.example.is", True),
        ("moved.example.is", False),
        ("intranet", False),
        ("localhost.example.is", False),
        ("130.208.0.1", False),
    ],
)
def test_which_seeds_the_operator_wrote_as_private(host, expected):
    job = job_from("[fetch.resolve]\n'staging.*' = '10.0.0.1'\n'moved.*' = '130.208.0.1'")
    assert is_private_seed(f"http://{host}:81/", job) == expected


def test_the_word_of_dns_is_not_enough(runner, web):
    with nameserver({"inward.example": ["127.0.0.1"]}) as (server, _):
        url = web.url(host="inward.example")
        result = runner.crawl(url, toml=f'fetch.nameservers = ["{server}"]', code=None)

    assert web.hits == []
    assert result.code != 0
    line = result.line(url)
    assert (line.status, line.annotations) == (-5001, "fetch.private_addresses:127.0.0.1")
    assert 'fetch.private_addresses = "allow"' in result.alerts()


def test_no_redirect_embed_or_robots_txt_leads_inward(runner, web, make_web):
    """The hosts that an override allows stand in for the public web."""
    inner = make_web()
    hosts = ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]", "named.test"]
    web["/"] = page("/go", embeds=[inner.url(f"/{n}", host) for n, host in enumerate(hosts)])
    web["/go"] = redirect(inner.url("/redirected"))
    web["robots.public.test", "/robots.txt"] = redirect(inner.url("/robots"))
    toml = """fetch.private_addresses = "deny"
    overrides = [{ match = "public.test", fetch = { private_addresses = "allow" } }]"""

    result = runner.crawl(
        web.url(host="public.test"), web.url(host="robots.public.test"), toml=toml
    )

    assert inner.hits == []
    refused = [line for line in result.log() if line.status == -5001]
    paths = {line.url.rpartition("/")[2] for line in refused}
    assert paths == {*"01234", "redirected", "robots"}
    assert all(line.annotations.startswith("fetch.private_addresses:") for line in refused)


def test_only_what_came_from_a_private_address_leads_to_one(runner, web, make_web):
    """Behind a proxy a host has no address, and so stands in for the public web."""
    inner, proxy = make_web(), act_as_proxy(make_web())
    web["/"] = page("/go", embeds=[inner.url("/embedded"), inner.url("/both")])
    web["/go"] = redirect(inner.url("/redirected"))
    web["/back"] = redirect(inner.url("/by-way-of-public"))
    # The public page's link is queued first.
    inner["/start/"] = slowly(page("next", embeds=[inner.url("/frame", "named.example")]), 0.5)
    inner["/start/next"] = page(embeds=["/both", web.url("/back", "public.example")])
    inner["/frame"] = page(embeds=[inner.url("/deeper", "other.example")])
    names = dict.fromkeys(("named.example", "other.example"), ("127.0.0.1",))
    with nameserver(names) as (server, _):
        toml = f"""fetch.nameservers = ["{server}"]
        overrides = [{{ match = "public.example", fetch = {{ proxy = "{proxy.url()}" }} }}]"""
        result = runner.crawl(web.url(host="public.example"), inner.url("/start/"), toml=toml)

    fetched = set(inner.paths()) - {"/robots.txt", "/favicon.ico"}
    assert fetched == {"/start/", "/start/next", "/both", "/frame", "/deeper"}
    for path in ("/embedded", "/redirected", "/by-way-of-public"):
        assert result.line(inner.url(path)).annotations == "fetch.private_addresses:127.0.0.1"
