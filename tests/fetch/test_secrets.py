"""Secrets travel only over verified TLS, unless the operator wrote `http://`."""

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.fetch.check import check_fetch
from archivecrawl.job.job import load_job
from tests.support.proxy import act_as_proxy
from tests.support.tls import good_context, server_context
from tests.support.web import page, redirect, response

ASKING = response("who?", "401 Unauthorized", headers=['WWW-Authenticate: Basic realm="a"'])
FORM = response('<form method="post"><input type="password" name="pw"></form>')
HOSTS = ["basic.test", "form.test", "key.test", "file.test", "tunnel.test"]


def secret_sites(runner, web, proxy):
    web["basic.test", "/"] = lambda hit: page() if "authorization" in hit.headers else ASKING
    web["/login"], web["/"] = lambda hit: redirect("/") if hit.body else FORM, page()
    runner.write("jobs/job/cookies.txt", "file.test\tFALSE\t/\tFALSE\t0\tsession\thush\n")
    return f"""[fetch]
        cookie_file = "cookies.txt"
        credentials = [{{ site = "{web.url(host="basic.test")}", user = "a", password = "hush" }}]
        logins = [{{ url = "{web.url("/login", "form.test")}", fields = {{ pw = "hush" }} }}]
        [[overrides]]
        match = ["key.test", "tunnel.test"]
        fetch.headers = {{ X-Api-Key = "hush" }}
        [[overrides]]
        match = "tunnel.test"
        fetch.proxy = "{proxy.url()}"
        """


def given_secrets(web):
    return {hit.host for hit in web.hits if b"hush" in hit.raw or "authorization" in hit.headers}


def test_no_secret_goes_to_a_server_that_cannot_prove_who_it_is(runner, make_web, tmp_path):
    web = make_web(tls=server_context(tmp_path))
    toml = secret_sites(runner, web, act_as_proxy(make_web()))
    seeds = [web.url(host=host) for host in (*HOSTS, "public.test")]

    result = runner.crawl(*seeds, toml=toml)

    assert given_secrets(web) == set()
    assert result.capture(web.url(host="public.test")).status == 200
    assert [result.line(seed).status for seed in seeds[:-1]] == [-62, -62, -61, -61, -61]
    assert result.alerts().count("fetch.ca_file") == len(HOSTS)

    # Its own certificate will do, though it has expired and is for another name.
    runner.crawl(*seeds, "-s", f"fetch.ca_file={tmp_path / 'server.pem'}")
    assert given_secrets(web) == set(HOSTS)


def test_a_private_authority_vouches_for_its_names_alone(runner, make_web, tmp_path):
    web = make_web(tls=good_context(tmp_path, *HOSTS[1:]))
    toml = secret_sites(runner, web, act_as_proxy(make_web()))
    runner.write("jobs/job/ca.pem", (tmp_path / "ca.pem").read_bytes().replace(b"\n", b"\r\n"))

    runner.crawl(*(web.url(host=host) for host in HOSTS), "-s", "fetch.ca_file=ca.pem", toml=toml)

    assert given_secrets(web) == set(HOSTS[1:])


def test_a_proxys_password_needs_its_certificate(runner, web, make_web, tmp_path):
    proxy = act_as_proxy(make_web(tls=server_context(tmp_path)))
    toml = f'fetch.proxy = "{proxy.url().replace("//", "//owl:hush@")}"'

    result = runner.crawl(web.url(host="a.test"), toml=toml, code=None)

    assert proxy.hits == []
    assert "fetch.ca_file" in result.alerts()


def test_nothing_goes_in_clear_unless_the_operator_wrote_http(runner, web, make_web):
    hosts = ["key.test", "file.test", "seed.key.test", "written.test"]
    toml = secret_sites(runner, web, make_web())
    web["/"] = page(embeds=[web.url("/x", host) for host in hosts])
    web["/x"] = page()
    toml += (
        f'[[overrides]]\nmatch = "{web.url(host="written.test")}"\nfetch.headers.X-Auth = "hush"'
    )

    result = runner.crawl(web.url(host="public.test"), web.url(host="seed.key.test"), toml=toml)

    assert given_secrets(web) == {"seed.key.test", "written.test"}
    for host in hosts[:2]:
        assert result.capture(web.url("/x", host)).status == 200
        assert "secretsWithheld" in result.line(web.url("/x", host)).annotations
        assert f"add {web.url(host=host)} as a seed" in result.alerts()


@pytest.mark.parametrize("through_new", [False, True])
def test_a_seed_without_a_scheme_gives_no_leave_to_send_in_clear(
    runner, web, make_web, through_new
):
    bare = [web.url(host=host).removeprefix("http://") for host in ("key.test", "file.test")]
    seeds = [*bare, web.url(host="seed.key.test")]
    if through_new:
        runner.run("new", "job", *seeds)

    result = runner.crawl(
        *([] if through_new else seeds), toml=secret_sites(runner, web, make_web())
    )

    assert given_secrets(web) == {"seed.key.test"}
    assert "secretsWithheld" in result.line(web.url(host="key.test")).annotations


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('ca_file = "none.pem"', "none.pem: No such file"),
        ('ca_file = "job.toml"', "job.toml: expected PEM"),
        ('ca_file = "cut.pem"', "cut.pem: a certificate in it is damaged"),
        ('proxy = "owl:hush@proxy.test:3128"', "http:// .* or https://(?!.*hush)"),
    ],
)
def test_bad_settings_are_named(runner, setting, message):
    runner.write(
        "jobs/job/cut.pem", "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
    )
    runner.write("jobs/job/job.toml", f"fetch.{setting}")
    with pytest.raises(JobError, match=message):
        check_fetch(load_job(runner.job))
