"""From `archivecrawl import` to a finished crawl."""

from tests.support.web import page, redirect, response
from tests.tools.cxml.support import bean, cxml, rule, seeds, sequence, sheet


def test_a_job_starts_once_its_untranslated_rule_is_dealt_with(runner, web):
    moved = web.url("/club/", host="moved.test")
    robots = b"User-agent: heritrix\nDisallow: /\nCrawl-delay: 0.05\n"
    robots += f"Sitemap: {moved}map.xml\n".encode()
    web["/robots.txt"] = response(robots, content_type="text/plain")
    web["/old/"] = redirect(moved)
    retired = web.url("/logo.png", host="retired.test")
    web["/club/"] = page("a", "cal/1", "/outside.pdf", embeds=["/logo.png", "/film.m3u8", retired])
    web["/film.m3u8"] = response(
        "#EXTM3U\n#EXTINF:1,\n/club/part.ts\n", content_type="audio/mpegurl"
    )
    web["/club/a"] = page("too-far")
    scope = sequence(
        rule("Reject"),
        rule("SurtPrefixed"),
        rule("TooManyHops", maxHops=2),
        rule("Transclusion"),
        rule("MatchesRegex", decision="REJECT", regex=".*/cal/.*"),
        rule("Scripted", "myScript"),
        name="scope",
    )
    beans = (
        seeds(web.url("/old/", host="site.test")),
        bean("CrawlMetadata", robotsPolicyName="ignore"),
        bean("DispositionProcessor", "disposition", minDelayMs=0, delayFactor=0),
        sheet("retire", ["http://(test,retired,"], {"disposition.forceRetire": True}),
        bean("ExtractorRobotsTxt", enabled=False),
        bean("WARCWriterProcessor", prefix="CLUB"),
    )
    runner.write("heritrix/job/crawler-beans.cxml", cxml(scope, *beans))

    said = runner.run("import", "heritrix/job").output
    assert "not translated !  ScriptedDecideRule: scripts are not run" in said
    assert "archivecrawl crawl --job job" in said

    refusals = (
        runner.crawl(code=2),
        runner.crawl("--workers=2", code=2),
        runner.scrapy("crawl", "archive", "-s", "ARCHIVE_JOB=job", code=None),
    )
    for refusal in refusals:
        assert refusal.code
        assert "- myScript (ScriptedDecideRule)" in refusal.output
        assert "remove its line from `untranslated`" in refusal.output
    assert not web.hits

    lines = (runner.job / "job.toml").read_text().splitlines()
    result = runner.crawl(toml="\n".join(line for line in lines if "myScript" not in line))
    assert web.paths("site.test") == ["/robots.txt", "/old/"]
    fetched = {"/robots.txt", "/club/", "/club/a", "/logo.png", "/film.m3u8", "/favicon.ico"}
    assert set(web.paths("moved.test")) == fetched
    assert not web.paths("retired.test")
    assert result.line(moved).annotations == "-"
    starts = [hit.started for hit in web.hits if hit.host == "moved.test"]
    assert starts[-1] - starts[0] >= 0.05 * (len(starts) - 1)
    assert result.warcs[0].name.startswith("CLUB-")
