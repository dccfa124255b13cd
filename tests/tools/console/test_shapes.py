from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.client import JobClient
from tests.support.crawling import wait_until
from tests.support.web import response
from tests.tools.console.support import Console

WIKI = """<link rel="icon" href="/favicon.ico"><script>"wgCanonicalNamespace"</script>
    <p>A wiki <a href="/?title=%3Cb%3E&action=edit">Edit</a>"""


def test_a_shape_is_brought_back_and_left_again(runner, web):
    web["/"] = web["/?title=%3Cb%3E&action=edit"] = response(WIKI)
    runner.crawl(web.url())
    console = Console(runner)
    assert "embed missing" not in console.get("/jobs/job/reports").text
    shown = console.get("/jobs/job/reports?view=shapes")
    assert "a tool of MediaWiki" in shown.text
    row = shown.css("form:has(button[formaction$=bring-back])")
    fields = {each.attrib["name"]: each.attrib["value"] for each in row.css("input")}

    assert "Resume the job" in console.press("/jobs/job/shapes/bring-back", fields).text
    client = JobClient(JobFolder(runner.job))
    client.resume()
    wait_until(lambda: "/?title=%3Cb%3E&action=edit" in web.paths())
    wait_until(lambda: client.status().state == "finished")

    assert "Bring back" in console.press("/jobs/job/shapes/leave", fields).text
    assert "no URL on other.test" in runner.run("leave", "job", "other.test/a", code=2).output
