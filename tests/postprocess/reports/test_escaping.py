"""Text from the web stays text, in the page and in a spreadsheet."""

import csv

import pytest

from archivecrawl.postprocess.reports.files import write_reports
from tests.postprocess.reports.logs import SEED, line, make_run, rejection
from tests.support.chromium import chromium

MARKUP = "\"'><img/src=x/onerror=alert(1)>"


@pytest.fixture
def reports(tmp_path):
    crawl = [
        line(SEED, hops="", mime=MARKUP),
        line(MARKUP + "long" * 200, 404, "E", via=SEED + MARKUP, mime="=1+1;=2+2"),
        line("a", -2, words=MARKUP),
    ]
    run = make_run(tmp_path / "@job<b>", crawl, [rejection("javascript:alert(1)", "E", MARKUP)])
    write_reports(run)
    return run.path / "reports"


def test_no_cell_is_a_formula(reports):
    def cells(name, separator=","):
        with (reports / name).open(newline="") as file:
            return [cell for row in csv.reader(file, delimiter=separator) for cell in row]

    assert "'=1+1;=2+2" in cells("mimetypes.csv")
    assert not any(cell.startswith("=") for cell in cells("mimetypes.csv", ";"))
    assert "'@job<b>" in cells("crawl.csv")
    assert "-2" in cells("statuses.csv")


def test_the_page_stands_alone_in_light_and_dark_and_on_a_phone(reports):
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 380, "height": 700})
        requests, messages, backgrounds = [], [], set()
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: messages.append(message.text))
        tab.goto((reports / "report.html").as_uri())
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert (requests, messages, len(backgrounds)) == ([tab.url], [], 2)
        assert tab.inner_text("h1") == "@job<b>"
        assert f"could not connect ({MARKUP})" in tab.inner_text("#problems")
        assert tab.locator("img, script, a[href^=javascript]").count() == 0
        assert tab.locator(".timeline rect").first.bounding_box()["height"] > 50
        assert tab.evaluate("document.documentElement.scrollWidth") == 380
