"""A Heritrix job's file on the page New job."""

import pytest

from archivecrawl.job.job import load_job
from tests.tools.cxml.support import bean, cxml, rule, seeds, sequence


def test_an_upload_leads_to_the_table_and_an_untranslated_rule_stops_the_start(console):
    secret = console.runner.write("secret.txt", "secret.test\n")
    outside = bean("TextSeedModule", "seeds", textSource=bean("ConfigFile", path=secret))
    content = cxml(outside, sequence(rule("Scripted", "&lt;b>mine"), name="scope")).encode()
    fields = {"seeds": "site.test", "operator.contact": "me@lib.test", "then": "start"}

    answer = console.upload("/new", "crawler-beans.cxml", content, fields, **console.session)

    shown = console.send("GET", answer.headers["Location"], **console.session)
    assert "Imported crawler-beans.cxml. Nothing is crawled yet." in shown.text
    assert shown.css("#untranslated .notice::text").get().startswith("<b>mine (ScriptedDecideRule)")
    assert "is outside the job's folder" in shown.text
    job = load_job(console.jobs / "site.test")
    assert list(job.seeds(pytest.fail)) == ["http://site.test/"]
    assert job.config.operator.contact == "me@lib.test"
    assert console.get("/jobs/site.test").css("a[href='/jobs/site.test/import']")

    console.post("/api/jobs/site.test/start")
    assert "<b>mine" in console.wait_for("site.test", "failed")["reason"]


def test_a_broken_file_is_named_and_makes_no_job(console):
    answer = console.upload("/new", "my job.xml", cxml(seeds("a.test"))[:-4].encode(), {})
    assert (answer.status, "my job.xml, line 4" in answer.text) == (400, True)
    assert not (console.jobs / "my-job").exists()
