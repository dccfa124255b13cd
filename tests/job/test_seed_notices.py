"""What is said of the seeds, wherever they enter."""

import re

import pytest
from click.testing import CliRunner

from archivecrawl.job.seeds.reader import read_seeds
from archivecrawl.scope.prefixes import SurtPrefixes
from archivecrawl.tools.cli import main
from tests.support.web import page
from tests.support.workbooks import xlsx

READ = 'Read 1 seed from list.csv, column C ("Link").'


@pytest.fixture
def command(runner, monkeypatch):
    monkeypatch.chdir(runner.path)
    return lambda *words: CliRunner().invoke(main, words).output


def test_crawl_and_add_say_what_they_read(runner, web, command):
    web["/news"] = page()
    runner.write("list.csv", f"Website;Old;Link\nMbl.is;http://old.test/;{web.url('/news')}\n")
    runner.write("jobs/job/seeds.txt", "-example.test/private\n")
    runner.write("jobs/job/more.txt", "\nexample.test/~club\n")
    arguments = "--seeds", "list.csv", "--seeds-column", "link"

    result = runner.crawl(*arguments, "--workers", "2", toml='scope.prefix_files = ["more.txt"]')

    assert result.output.count(READ) == 1
    for said in (result.output, result.alerts()):
        assert "seeds.txt, line 1: '-example.test/private' bars the whole host" in said
        assert "more.txt, line 2: 'example.test/~club' brings in the whole host" in said
    added = command("add", "job", "+b.test/x", *arguments)
    assert READ in added
    assert "'+b.test/x' brings in the whole host" in added


def test_scrapy_crawl_says_what_it_read(runner, web):
    web["/"] = page()
    runner.write("list.xlsx", xlsx({"News": [["Website", "Link"], ["Mbl.is", web.url()]]}))
    result = runner.scrapy(
        "crawl", "archive", "-a", "job=job", "-s", "ARCHIVE_SEEDS_FILE=list.xlsx"
    )
    assert 'Read 1 seed from list.xlsx, sheet "News", column B ("Link").' in result.output
    assert "/" in web.paths()


def test_new_says_what_it_read_and_what_it_passed_over(runner, command):
    runner.write("list.csv", "Name;Website;Link\nA;a.test;http://b.test/\n# Old;;http://c.test/\n")
    said = command("new", "job", "--seeds", "list.csv")
    assert READ in said
    assert 'column B ("Website") was not used' in said
    assert re.search("line 3: .*c.test.* is a comment", said)
    runner.write("empty.csv", "Name;URL\n")
    assert "empty.csv has no seeds" in command("new", "other", "--seeds", "empty.csv")


@pytest.mark.parametrize(
    ("line", "effect", "meant", "other"),
    [
        ("-a.test/private", "bars the whole host", "/private/x", "/public"),
        ("-https://a.test/x/Y.pdf", "bars all of https://a.test/x/", "/x/Y.pdf", "/x/z"),
        ("-a.test/?print=1", "bars the whole host", "/?print=1", "/"),
        ("+a.test:81/~club", "brings in the whole host", ":81/~club/x", ":81/"),
    ],
)
def test_a_prefix_that_is_cut_back_is_given_spellings_that_are_not(
    runner, command, line, effect, meant, other
):
    runner.write("list.txt", f"b.test\n{line}\n-c.test/whole/\n+d.test\n-http://(test,e,)/x\n")
    (said,) = re.findall("Warning: .*", command("new", "job", "--seeds", "list.txt"))
    assert f"line 2: {line!r} {effect}" in said
    spellings = re.findall(r"[Ww]rite (\S+)", said)
    assert spellings
    for spelling in spellings:
        prefixes = SurtPrefixes("prefix")
        prefixes.add(read_seeds([spelling], "seeds", pytest.fail))
        holds = prefixes.rejecting_prefix if line[0] == "-" else prefixes.accepting_prefix
        assert holds(f"http://a.test{meant}")
        assert not holds(f"http://a.test{other}")
