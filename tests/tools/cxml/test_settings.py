"""Everything but the scope: settings, processors, sheets, secrets and the job's files."""

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.install.archive_spider import try_wiring
from archivecrawl.fetch.check import check_fetch
from archivecrawl.tools.cxml import import_job
from archivecrawl.tools.cxml.bean_class import Setting
from archivecrawl.tools.cxml.settings import CLASSES
from tests.tools.cxml.support import bean, cxml, imported, ref, rule, seeds, sequence, sheet

BOTH_NAMES = "heritrix, archivecrawl"


def test_where_the_file_is_silent_heritrix_decides(tmp_path):
    config = imported(tmp_path, seeds("a.is")).config
    assert (config.politeness.min_delay, config.frontier.connections) == (3, 25)
    assert (config.operator.robots_name, config.extract.obey_nofollow) == (BOTH_NAMES, True)
    assert (config.scope.seed_redirects, config.scope.learn_traps) == ("any", False)
    assert (config.scope.guess_sitemap, config.dedup.enabled) == (False, False)


def test_the_usual_settings(tmp_path):
    result = imported(
        tmp_path,
        bean(
            "CrawlMetadata",
            operatorContactUrl="https://lib.is/bot",
            jobName="News",
            description='Two\n  "lines" \\',
            organization="Safn",
            operatorFrom="bot@lib.is",
            userAgentTemplate="Mozilla/5.0 (compatible; safnbot/2 +@OPERATOR_CONTACT_URL@)",
            robotsPolicyName="ignore",
        ),
        bean("DispositionProcessor", minDelayMs=250, delayFactor="1.5f"),
        bean("BdbFrontier", maxRetries=3, retryDelaySeconds=60, queueTotalBudget=500),
        bean("QuotaEnforcer", hostMaxFetchSuccesses=900, serverMaxAllKb=2, groupMaxAllKb=-1),
        bean("CrawlLimitEnforcer", maxTimeSeconds=60, maxBytesDownload=0),
        bean("FetchHTTP", "fetchHttp", soTimeoutMs=5000, acceptHeaders=["Accept-Language: is"]),
        bean("WARCWriterChainProcessor", prefix="NEWS", maxFileSizeBytes=1000),
        bean("PersistLoadProcessor"),
        bean("IPQueueAssignmentPolicy", parallelQueues=2),
    )
    config = result.config
    assert config.operator.user_agent == "Mozilla/5.0 (compatible; safnbot/2 +https://lib.is/bot)"
    assert (config.operator.robots_name, config.politeness.robots) == ("safnbot", "delay")
    assert config.operator.description == 'Two "lines" \\'
    assert config.metadata.values() == {"collection": ("News",), "publisher": ("Safn",)}
    assert config.fetch.headers == {"From": "bot@lib.is", "Accept-Language": "is"}
    assert (config.politeness.min_delay, config.politeness.delay_factor) == (0.25, 1.5)
    assert (config.politeness.per_address, config.politeness.connections) == (True, 2)
    assert (config.retry.attempts, config.retry.delay, config.retry.max_delay) == (3, 60, 60)
    assert (config.limits.urls_per_host, config.limits.bytes_per_host) == (500, 2048)
    assert (config.limits.seconds, config.limits.bytes, config.fetch.timeout) == (60, 0, 5)
    assert (config.warc.prefix, config.warc.max_size) == ("NEWS", 1000)
    assert (config.dedup.enabled, config.dedup.conditional) == (True, True)
    assert {row.outcome for row in result.report.rows} == {"translated"}


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("Mozilla/5.0 (heritrix/@VERSION@; safn.is_bot)", "heritrix, safn.is_bot, archivecrawl"),
        ("Mozilla/5.0 (Ubuntu; rv:91.0) Gecko/1 LibSpider/2 (a polite bot)", "Ubuntu, LibSpider"),
        ("Mozilla/5.0 (compatible; +https://lib.is/robot.html)", BOTH_NAMES),
    ],
)
def test_robots_txt_may_call_the_crawler_by_any_name_in_its_user_agent(tmp_path, template, names):
    config = imported(tmp_path, bean("CrawlMetadata", userAgentTemplate=template)).config
    assert config.operator.robots_name == names


def test_the_longest_delay_caps_the_shortest(tmp_path):
    slow = sheet("slow", ["http://(is,"], {"disposition.maxDelayMs": 9000})
    job = imported(tmp_path, bean("DispositionProcessor", "disposition", maxDelayMs=500), slow).job
    assert job.config.politeness.min_delay == 0.5
    assert job.config_for("http://a.is/").politeness.min_delay == 3


@pytest.mark.parametrize("is_inner", [True, False])
def test_a_sheets_queue_policy_holds_only_where_the_sheet_does(tmp_path, is_inner):
    many = bean("HostnameQueueAssignmentPolicy", "many", parallelQueues=8)
    usual = bean("SurtAuthorityQueueAssignmentPolicy", "queueAssignmentPolicy")
    policy, others = (many, ()) if is_inner else (ref("many"), (usual, many))
    fast = sheet("fast", ["http://(is,a,"], {"preparer.queueAssignmentPolicy": policy})
    result = imported(tmp_path, bean("FrontierPreparer", "preparer"), fast, *others)
    at = result.job.config_for
    assert [at(f"http://{host}/").politeness.connections for host in ("a.is", "b.is")] == [8, 1]
    assert (result.row("many").outcome, result.blocking) == ("translated", [])


@pytest.mark.parametrize(
    ("written", "prefix"), [("NEWS-${launchId}", "NEWS"), ("Safn frétta 2", "Safn-fr-tta-2")]
)
def test_a_warc_prefix_is_kept_as_far_as_it_can_be(tmp_path, written, prefix):
    result = imported(tmp_path, bean("WARCWriterProcessor", prefix=written))
    assert result.config.warc.prefix == prefix


def test_a_line_of_a_prefix_list_that_begins_with_a_dash_is_refused(tmp_path):
    source = bean("ConfigString", value="b.is\n-http://(is,a,\n-c.is")
    out = rule("SurtPrefixed", "out", decision="REJECT", surtsSource=source)
    result = imported(tmp_path, sequence(out, name="scope"))
    assert result.blocking == ["out.surtsSource"]
    assert "2 (-http://(is,a,)" in result.report.blocking[0].detail


def test_every_class_and_setting_of_the_table_makes_a_job_that_can_start(tmp_path):
    settings = {
        name: {key: 1 for key, how in entry.properties.items() if isinstance(how, Setting)}
        for name, entry in CLASSES.items()
    }
    settings["CrawlMetadata"]["operatorContactUrl"] = "https://lib.is/"
    result = imported(tmp_path, *(bean(name, name, **values) for name, values in settings.items()))
    assert not [row for row in result.report.rows if row.property]
    try_wiring(result.job, {})
    switched_off = imported(tmp_path, bean("FetchChain", processors=[])).job
    assert {"html", "css", "js", "sitemap", "pdf", "hls"} <= switched_off.config.filters.keys()
    try_wiring(switched_off, {})


def test_nothing_is_dropped_in_silence(tmp_path):
    chain = [ref("fetchHttp"), bean("is.example.Gate", "gate", level=3), ref("off")]
    result = imported(
        tmp_path,
        bean("FetchChain", "chain", processors=chain),
        bean("FetchHTTP", "fetchHttp", maxFetchKBSec=50, sendReferer=False, useHTTP11=True, new=1),
        bean("QuotaEnforcer", "unlisted", hostMaxAllKb=1),
        bean("QuotaEnforcer", "off", enabled=False, hostMaxAllKb=1),
        bean("BdbModule", "bdb", cachePercent=40),
        bean("is.example.Metrics", "metrics", port=1, inner=bean("is.example.Part")),
        bean("DecideRuledSheetAssociation", "ruled", rules=rule("Accept", "only-for-ruled")),
        '<beans profile="night"/>',
    )
    assert result.blocking == [
        "gate",
        "fetchHttp.maxFetchKBSec",
        "fetchHttp.new",
        "ruled",
        "line 10",
    ]
    assert result.config.limits.bytes_per_host == 0
    outcomes = {
        "not translated": ("fetchHttp.sendReferer", "metrics", "metrics.inner", "only-for-ruled"),
        "not needed": ("fetchHttp.useHTTP11", "unlisted", "off", "bdb"),
    }
    for outcome, names in outcomes.items():
        assert {result.row(name).outcome for name in names} == {outcome}
    table = result.report.table()
    assert all(name in table for name in ("level", "hostMaxAllKb", "cachePercent", "port"))
    assert "# - fetchHttp.sendReferer" in result.job.folder.config_file.read_text()


def test_processors_rules_become_filters(tmp_path):
    html_only = sequence(rule("Reject"), rule("ContentTypeMatchesRegex", regex="text/html.*"))
    small = rule("ResourceLongerThan", decision="REJECT", contentLengthThreshold=1000)
    writer = bean("WARCWriterProcessor", "writer", shouldProcessRule=html_only)
    filters = imported(
        tmp_path,
        writer,
        bean("Preselector", blockByRegex=".*/logout"),
        bean("FetchHTTP", shouldFetchBodyRule=small, ignoreCookies=True),
        bean("FetchFTP"),
    ).job.own["filters"]
    assert filters["write"] == [{"reject": "all"}, {"accept": "mime", "pattern": "^text/html"}]
    assert filters["fetch"] == [
        {"reject": "url", "pattern": "/logout$"},
        {"reject": "size", "above": 1000},
    ]
    assert filters["cookies"] == [{"reject": "all"}]
    # What one writer skips, another may store.
    two = imported(tmp_path, writer, bean("WARCWriterProcessor"))
    assert (two.blocking, "write" in two.config.filters) == (["writer.shouldProcessRule"], False)


def test_sheets_become_overrides_in_which_the_longest_prefix_wins(tmp_path):
    slow = {"disposition.minDelayMs": 9000, "frontier.queueTotalBudget": 5, "css.enabled": False}
    free = {"frontier.queueTotalBudget": -1, "css.enabled": True}
    odd = {
        "metadata.userAgentTemplate": "Other/1",
        "disposition.maxPerHostBandwidthUsageKbSec": 9,
        "frontier.balanceReplenishAmount": 20,
        "limits.maxTimeSeconds": 9,
    }
    result = imported(
        tmp_path,
        bean("DispositionProcessor", "disposition"),
        bean("BdbFrontier", "frontier"),
        bean("ExtractorCSS", "css"),
        bean("CrawlMetadata", "metadata"),
        bean("CrawlLimitEnforcer", "limits"),
        sheet("free", ["http://(is,a,www,)/open"], free),
        sheet("slow", ["http://(is,a,", "https://(org,b,)/"], slow),
        sheet("odd", ["http://(net,"], odd),
        bean("Sheet", "spare", map=slow),
    )

    def at(url):
        config = result.job.config_for(url)
        return config.politeness.min_delay, config.limits.urls_per_host, config.filters.get("css")

    assert at("http://c.is/") == (3, 0, None)
    assert at("https://www.a.is/")[:2] == at("http://b.org/")[:2] == (9, 5)
    assert at("https://www.a.is/")[2][0].reject == "all"
    assert at("https://www.a.is/open/1") == (9, 0, ())
    assert result.job.config_for("http://d.net/").fetch.headers == {"User-Agent": "Other/1"}
    lost = ["odd.limits.maxTimeSeconds", "odd.disposition.maxPerHostBandwidthUsageKbSec"]
    assert result.blocking == lost
    assert result.row("odd.frontier.balanceReplenishAmount").outcome == "not needed"
    assert result.row("spare").outcome == "not needed"


def test_secrets_go_into_a_private_job_and_never_into_the_report(tmp_path):
    basic = {"domain": "a.is:443", "login": "me", "realm": "Staff"}
    credentials = {
        "basic": bean("HttpAuthenticationCredential", password="hush1", **basic),
        "broken": bean("HttpAuthenticationCredential", "broken", password="hush\n", **basic),
        "form": bean("HtmlFormCredential", domain="b.is", loginUri="/in", formItems={"p": "hush2"}),
    }
    proxy = {"httpProxyHost": "p.is", "httpProxyPort": 3128, "httpProxyUser": "me"}
    result = imported(
        tmp_path,
        bean("CredentialStore", credentials=credentials),
        bean("FetchHTTP", httpProxyPassword="hush@3", **proxy),
        bean("FetchFTP", password="hush4"),
        bean("BdbCookieStore", cookiesLoadFile=bean("ConfigFile", path="jar")),
        bean("is.example.Queue", uri="amqp://me:hush5@q.is/"),
        files={"jar": "a.is\tFALSE\t/\tFALSE\t0\tid\thush6\n"},
    )
    fetch, folder = result.config.fetch, result.job.folder
    assert [(c.site, c.user, c.password) for c in fetch.credentials] == [
        ("https://a.is/", "me", "hush1")
    ]
    assert [(each.url, each.fields) for each in fetch.logins] == [
        ("http://b.is/in", {"p": "hush2"})
    ]
    assert fetch.proxy == "http://me:hush%403@p.is:3128"
    check_fetch(result.job)
    assert result.row("broken").outcome == "not translated"
    assert "hush" not in result.report.table() + (folder.path / "import-report.json").read_text()
    for name in ("job.toml", fetch.cookie_file):
        assert (folder.path / name).stat().st_mode & 0o077 == 0


def test_replacing_a_job_in_its_own_folder_keeps_its_seeds_and_its_archive(tmp_path):
    own = bean("TextSeedModule", "seeds", textSource=bean("ConfigFile", path="seeds.txt"))
    (tmp_path / "crawler-beans.cxml").write_text(cxml(own))
    (tmp_path / "seeds.txt").write_text(listed := "\n  a.is\n  -b.is\n\n")
    (tmp_path / "warcs").mkdir()
    with pytest.raises(JobError, match="already a job"):
        import_job(tmp_path, tmp_path)
    assert import_job(tmp_path / "crawler-beans.cxml", tmp_path, replace=True).seed_count == 1
    assert (tmp_path / "seeds.txt").read_text() == listed
    (tmp_path / "crawler-beans.cxml").write_text(cxml(seeds("c.is")))
    import_job(tmp_path, tmp_path, replace=True)
    assert ((tmp_path / "seeds.txt").read_text(), (tmp_path / "warcs").is_dir()) == ("c.is\n", True)
