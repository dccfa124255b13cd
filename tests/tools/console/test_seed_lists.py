"""Tables of seeds, pasted into the console and uploaded to it."""

from urllib.parse import urlencode

import pytest

from archivecrawl.job.job import load_job
from tests.support.workbooks import xlsx

FORM = "application/x-www-form-urlencoded"
TWO_COLUMNS = "URL\tCopy\nhttp://a.test/\thttp://old.test/\n"


def seeds_of(console, name):
    return list(load_job(console.jobs / name).seeds(pytest.fail))


def test_a_new_job_says_what_was_pasted_and_uploaded(console):
    book = xlsx({"News": [["Website", "Link"], ["Mbl.is", "http://a.test/news/"]]})
    fields = {"name": "both", "seeds": "b.test\n-b.test/private"}
    answer = console.upload("/new", "list.xlsx", book, fields, **console.session)
    said = console.send("GET", answer.headers["Location"], **console.session).text
    assert "Read 1 seed and 1 scope line from the text." in said
    assert 'Read 1 seed from list.xlsx, sheet "News", column B ("Link").' in said
    assert "'-b.test/private' bars the whole host" in said
    assert seeds_of(console, "both")[-1] == "http://a.test/news/"


def test_the_seeds_tab_asks_for_the_column_and_keeps_to_the_answer(console):
    console.create("asked")
    path = "/jobs/asked/seeds"
    version = console.get(path).css("[name=version]::attr(value)").get()
    fields = {"seeds": TWO_COLUMNS, "version": version}
    asked = console.submit(path, fields)
    assert (asked.status, 'column B ("Copy")' in asked.text) == (400, True)
    assert asked.css("input[name=column]")

    console.post(path, urlencode(fields | {"column": "A"}), Content_Type=FORM, **console.session)

    assert 'from the text, column A ("URL").' in console.send("GET", path, **console.session).text
    assert seeds_of(console, "asked") == ["http://a.test/"]


def test_the_api_asks_and_says_too(console):
    job = {"name": "api", "seeds": TWO_COLUMNS}
    assert "seeds_column" in console.post("/api/jobs", job).json["error"]
    created = console.post("/api/jobs", job | {"seeds_column": "URL"})
    assert created.json["notices"] == ['Read 1 seed from seeds, column A ("URL").']
