"""Which URLs a take-down covers, and what the command refuses."""

import json

import pytest

from archivecrawl.job.archive.captures import captures_among
from archivecrawl.job.archive.takedowns import FollowedTakedowns, UrlSet, takedowns_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.new import copy_operators_files, new_job
from archivecrawl.tools.takedown.withhold import request_for
from tests.support.commands import run


@pytest.mark.parametrize(
    ("written", "prefix", "covered", "others"),
    [
        ("https://a.is/x", False, "http://WWW.a.is/X/ https://u:p@a.is:443/%78#f", "/x/1 /x?q /xy"),
        ("a.is/p?b=2&a=1", False, "/p?a=1&b=2", "/p /p?a=1 /p?a=1&b=2&c=3"),
        ("a.is/news/", True, "/news /news/1/2 /news?p=2 /news;s=1", "/newsletter / /x/news"),
        ("a.is", True, "/ /x?y", "http://a.is:8080/ http://b.a.is/ http://a.island.is/"),
        ("a.is/p?id=5", True, "/p?id=5 /p?do=print&id=5&z=1", "/p /p?id=55 /p?xid=5 /q?id=5"),
        ("a.is/þ.(1)+", False, "/%C3%BE.(1)+", "/%C3%BEx1"),
    ],
)
def test_what_a_takedown_covers(written, prefix, covered, others):
    urls = UrlSet([request_for(written, prefix=prefix, reason="r", by="")])
    for text, is_covered in ((covered, True), (others, False)):
        for url in text.split():
            assert ((f"http://a.is{url}" if url[0] == "/" else url) in urls) == is_covered, url


@pytest.fixture
def new(tmp_path):
    new_job(folder := JobFolder(tmp_path / "job"))
    return folder


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["a.is/x"], "--reason"),
        (["a.is/x", "--reason", " \n"], "--reason"),
        (["word", "--reason", "r"], "is not a URL"),
        (["a.is/*", "--reason", "r"], "no wildcard"),
        (["a.is/x", "--undo"], "is not taken down"),
        (["a.is/x", "--undo", "--erase"], "not both"),
        (["--erase", "--yes"], "URL"),
        (["a.is/x", "--reason", "r", "--erase"], "no terminal"),
    ],
)
def test_a_refused_command_changes_nothing(new, arguments, said):
    code, output = run("takedown", new.path, *arguments)
    assert (code, said in output, new.takedowns_file.exists()) == (2, True, False)


def test_the_log_only_grows_and_a_copy_of_the_job_keeps_it(new, tmp_path):
    run("takedown", new.path, "http://u:hush@a.is/x", "--reason", "order\n\x1b[2J 17")
    run("takedown", new.path, "https://www.a.is/x/", "--reason", "order [2J 17")
    run("takedown", new.path, "a.is", "--prefix", "--reason", "all of it")
    assert "with --prefix" in run("takedown", new.path, "a.is/y", "--undo")[1]
    assert "still withheld" in run("takedown", new.path, "a.is/x", "--undo")[1]

    events = [json.loads(line) for line in new.takedowns_file.read_text().splitlines()]
    assert [(e["action"], e["url"], e.get("reason")) for e in events] == [
        ("takedown", "http://a.is/x", "order [2J 17"),
        ("takedown", "http://a.is/", "all of it"),
        ("undo", "http://a.is/x", None),
    ]
    assert "all of it" in run("takedown", new.path)[1]
    copy_operators_files(new, copy := JobFolder(tmp_path / "copy"))
    assert "http://a.is/y" in takedowns_of(copy).withheld


def test_a_damaged_log_stops_what_depends_on_it(new):
    run("takedown", new.path, "a.is/x", "--reason", "r")
    in_a_crawl = FollowedTakedowns(new)
    new.takedowns_file.write_text(new.takedowns_file.read_text() + '{"time": "20')
    for command in (["why", new.path, "a.is/x"], ["package", new.path], ["takedown", new.path]):
        code, output = run(*command)
        assert (code, "takedowns.jsonl, line 2" in output) == (2, True)
    assert "http://a.is/x" in in_a_crawl.now().withheld


def test_many_takedowns_find_their_captures_in_one_pass(new):
    paths = [f"/{a}{b}" for a in range(30) for b in ("", "/x", "?q=1")]
    fields = '"mime":"text/html","status":"200","digest":"d","length":"1","filename":"w"'
    lines = (
        f"{'superseded:' * (n % 4 == 0)}is,a){path} 20260101000000 "
        f'{{"url":"http://a.is{path}","offset":"{n}",{fields}}}\n'
        for n, path in enumerate(paths)
    )
    new.indexes.mkdir()
    (new.indexes / "w.cdxj").write_text("".join(sorted(lines)))
    asked = {"/0": False, "/1": True, "/1/x": False, "/12": False, "/1z": True, "/9?q=1": False}
    urls = UrlSet(request_for(f"a.is{p}", prefix=asked[p], reason="r", by="") for p in asked)

    found = [entry.url.removeprefix("http://a.is") for entry in captures_among(new, urls)]

    assert found == ["/0", "/1", "/1/x", "/1?q=1", "/9?q=1", "/12"]
    assert urls.last_event("http://a.is/12").url == "http://a.is/12"


def test_uploads_inside_the_job_are_not_the_operators_files(new, tmp_path):
    """The console serves those, whatever is taken down, and a copy of the job gets them."""
    new.config_file.write_text('upload.to = "vault"')
    (new.path / "vault").mkdir()
    (new.path / "vault/a.warc.gz").touch()
    copy_operators_files(new, copy := JobFolder(tmp_path / "copy"))
    assert sorted(path.name for path in copy.path.iterdir()) == ["job.toml", "seeds.txt"]
