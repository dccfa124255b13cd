"""The examples in the manual, run as they are written there."""

import json
import re

import pytest

from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.write.mirror import mirror_path
from tests.support.crawling import ROOT
from tests.support.plugin_project import Project
from tests.support.web import page, response

EXTENDING = (ROOT / "docs/extending.md").read_text()
PLUG_INS, _, SPIDERS = EXTENDING.partition("## A subclass")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_a_processor_for_each_stage_a_rule_a_scope_and_the_mirror(runner, web):
    runner.write("jobs/job/mylibrary.py", "\n".join(blocks(PLUG_INS, "python")))
    paper, elsewhere = web.url("/paper.pdf", "other.test"), web.url("/page", "other.test")
    web["/"] = page("/?print=1", "/radio", "/missing", "/?a=1&b=2&c=3", paper, elsewhere)
    web["/radio"] = response("[playlist]\nFile1=/song\n", content_type="audio/x-scpls")
    web["/song"] = response("la", content_type="audio/mpeg")
    web["/paper.pdf"] = response("%PDF-1.4", content_type="application/pdf")
    result = runner.crawl(web.url(), toml="\n".join(blocks(PLUG_INS, "toml")))

    assert result.line(web.url("/?print=1")).annotations == "blockedBy:NoPrintViews"
    assert {hit.headers["accept-language"] for hit in web.hits} == {"is"}
    assert result.line(web.url("/song")).hops == "LE"
    assert [path.read_text() for path in runner.path.glob("*.pdf")] == ["%PDF-1.4"]
    broken = (runner.path / "broken.txt").read_text().splitlines()
    assert f"{web.url('/missing')} on {web.url()}" in broken
    assert "TooManyParameters" in result.line(web.url("/?a=1&b=2&c=3")).annotations
    assert result.captures(paper) and not result.captures(elsewhere)
    assert (runner.job / f"mirror/127.0.0.1+{web.port}/index.html").exists()


def test_the_subclass(runner, web):
    spider = blocks(SPIDERS, "python")[0].replace("https://example.is/", web.url())
    web["/"] = response("<title>Home</title><img src=/logo>")
    web["/logo"] = response(b"GIF89a\0", content_type="image/gif")
    result = Project(runner, spider, ARCHIVE_JOB="job").crawl("news", "-o", "items.jsonl")

    items = map(json.loads, (runner.path / "items.jsonl").read_text().splitlines())
    assert [item for item in items if "page" in item] == [{"page": web.url(), "title": "Home"}]
    assert result.capture(web.url("/logo"))


def test_the_mirrors_file_names():
    rows = re.findall(r"^\| `(https://\S+)`.* \| `(\S+)` \|$", PLUG_INS, re.MULTILINE)

    assert len(rows) == 4
    for url, path in rows:
        assert str(mirror_path(url, "text/css" if "css" in url else "text/html")) == path


@pytest.mark.parametrize("toml", blocks((ROOT / "docs/filters.md").read_text(), "toml"))
def test_the_filters_are_valid(toml):
    assert layer_from_toml(toml, "filters.md")["filters"]["fetch"]
