"""QA from end to end: the gallery, its reviews, the patch button, the verdict and the command."""

import json
import time
from io import BytesIO

import pytest
from PIL import Image

from tests.crawl.browser.site import PICTURE, hidden
from tests.support.commands import run
from tests.support.crawling import wait_until
from tests.support.needs import program
from tests.support.web import page, response
from tests.tools.console.support import Console

APP = f"""<title>App</title><body style="margin: 0">
<div style="height: 1024px; background: teal">Birds</div><div style="height: 1500px"></div>
<script>document.body.appendChild(new Image).src = {hidden("/scripted.svg")}</script>"""
ODD = '<title>&lt;b>Odd</title>Text<img src="/gone.png"><script>throw Error("<i>\\ud800")</script>'


def qa(runner):
    results = json.loads(runner.run("qa", "job", "--json").output)
    return {each["url"].rpartition("/")[2]: each for each in results["pages"]}


@pytest.mark.long
def test_qa_finds_what_a_script_asks_for_and_the_button_patches_it(runner, web):
    program("chromium")
    web["/"] = page("/app", "/blank", "/odd", text="Home")
    web["/app"], web["/scripted.svg"] = response(APP), PICTURE
    web["/blank"], web["/odd"] = response("<title>Blank</title>"), response(ODD)
    crawl = runner.crawl(web.url("/", "site.test"), toml="browser = {settle = 0.1, pool = 1}")
    assert "note   Pages have scripts" in crawl.output
    console, asked = Console(runner), len(web.hits)

    def findings():
        return console.get("/jobs/job").css("#verdict").xpath("normalize-space()").get()

    def press(label, form="form", **fields):
        gallery = console.get("/jobs/job/qa")
        [found] = gallery.css(form).xpath(f"self::*[button[normalize-space()='{label}']]")
        inputs = [*found.css("input"), *found.xpath(f"button[.='{label}'][@name]")]
        fields = {each.attrib["name"]: each.attrib["value"] for each in inputs} | fields
        return console.submit(found.attrib["action"], fields)

    press("Check the pages")
    wait_until(lambda: time.sleep(0.1) or "Check again" in console.get("/jobs/job/qa").text)

    gallery = console.get("/jobs/job/qa")
    assert gallery.css(".gallery h3 a::text").getall() == ["Blank", "App", "<b>Odd", "No title"]
    assert len(web.hits) == asked
    assert "1 resource missing from 1 of 4 checked pages" in findings()
    assert "1 of 4 checked pages blank" in findings()
    assert "Pages have scripts" not in findings()
    app = console.get(gallery.css(".gallery h3 a::attr(href)")[1].get())
    assert web.url("/scripted.svg", "site.test") in app.text
    shot = app.css("figure img::attr(src)").get()
    assert Image.open(BytesIO(console.get(shot).body)).getpixel((600, 600))[:3] == (0, 128, 128)
    assert console.send("GET", shot).status == 303

    assert press("Approve", ".gallery li:first-child form", note="n" * 3000).status == 400
    press("Approve", ".gallery li:first-child form", note="<Meant> so")
    press("Reject", ".gallery li:last-child form")
    assert "blank" not in findings()
    assert "1 of 4 checked pages rejected" in findings()

    press("Patch what is missing")
    console.wait_for("job", "finished")
    assert set(web.paths()[asked:]) == {"/robots.txt", "/scripted.svg"}
    assert "Patch what is missing" not in console.get("/jobs/job/qa").text

    pages = qa(runner)
    assert [each["missing"] for each in pages.values()] == [[]] * 4
    assert all((runner.job / each["screenshot"]).is_file() for each in pages.values())
    assert pages["blank"]["review"] == {"decision": "approved", "note": "<Meant> so"}
    assert pages["odd"]["broken"] == [web.url("/gone.png", "site.test")]
    assert pages["odd"]["script_errors"][0].startswith("Error: <i>")
    assert "rejected" in findings()
    press("Undo", ".gallery li:has(.failed) form")
    assert "4 of 4 checked pages whole or approved" in findings()

    web["/app"], web["/new"] = response(APP.replace("teal", "navy")), page(text="New")
    web["/"] = page("/app", "/odd", "/new", text="Home again")
    runner.crawl()
    previous = {name: each["previous"] for name, each in qa(runner).items()}
    assert previous["new"] is None
    assert (previous["odd"]["text"], previous["odd"]["picture"]) == (0, 0)
    assert (previous["app"]["text"], round(previous["app"]["picture"])) == (0, 1)
    assert 0 < previous[""]["picture"] < previous[""]["text"] < 1
    changed = console.get(f"/jobs/job/qa?url={web.url('/app', 'site.test')}")
    assert len(set(changed.css("figure img::attr(src)").getall())) == 2


def test_what_qa_and_its_patch_lack_is_said_in_one_line(runner, web, monkeypatch):
    web["/"] = page(text='<script type="application/ld+json">{}</script>')
    assert "scripts" not in runner.crawl(web.url()).output
    monkeypatch.setenv("PATH", str(runner.path))

    code, output = run("qa", runner.job)
    assert (code, len(output.splitlines()), "apt install chromium" in output) == (2, 1, True)
    code, output = run("patch", runner.job, "--qa", "--no-browser")
    assert (code, "has had no QA" in output, len(runner.archive.runs)) == (2, True, 1)

    (runner.archive.runs[0] / "qa.json").write_text("{")
    assert "qa.json is damaged" in run("report", runner.job)[1]
