import re
import sys

import click
import pytest
from scrapy.utils.misc import load_object

from archivecrawl.job.config.keys import all_keys
from archivecrawl.job.config.layers import OTHER_SETTINGS, layer_from_toml
from archivecrawl.tools.cli import main
from tests.support.archive import Archive
from tests.support.crawling import ROOT
from tests.support.web import page

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.MULTILINE | re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(path):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", path.read_text()):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_toml_examples_are_valid_job_files(path):
    for block in blocks(path, "toml"):
        assert layer_from_toml(block, path.name)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in readme] == []


API = ROOT / "docs/api.md"
#: Users are handed these, and import them only to annotate.
FOR_ANNOTATIONS = {"Capture", "Entry", "Exchange", "Link", "Subject"}


def public_names():
    rows = re.findall(r"^\| `(archivecrawl[\w.]*)` \| (.*?) \|", API.read_text(), re.MULTILINE)
    return {f"{module}.{name}" for module, names in rows for name in re.findall(r"`(\w+)`", names)}


def names_in_the_manual():
    text = "\n".join(path.read_text() for path in PAGES if path != API)
    for module, names in re.findall(r"^from (archivecrawl[\w.]*) import (.*)", text, re.MULTILINE):
        yield from (f"{module}.{name}" for name in names.split(", "))
    yield from re.findall(r"[`\"](archivecrawl(?:\.\w+)+)", text)


def test_the_public_names_are_those_that_the_manual_uses_and_all_exist():
    public, used = public_names(), set(names_in_the_manual())
    assert used - public == set()
    assert {name.rpartition(".")[2] for name in public - used} == FOR_ANNOTATIONS
    assert all(map(load_object, public))


def test_the_public_settings_and_stats_are_those_of_the_code():
    source = "".join(path.read_text() for path in (ROOT / "archivecrawl").rglob("*.py"))
    listed = API.read_text()
    assert set(re.findall(r"`(ARCHIVE_\w+)`", listed)) == set(OTHER_SETTINGS)
    stats = r"((?:archive|scope)/[a-z_]+)"
    counted = set(re.findall(rf'(?:\[f?|_value\(f?)"{stats}', source))
    assert set(re.findall(f"`{stats}", listed)) == counted


def test_the_manual_names_every_command_and_flag():
    text = "\n".join(path.read_text() for path in PAGES)
    context = click.Context(main)
    words = []
    for name in main.list_commands(context):
        options = [p for p in main.get_command(context, name).params if isinstance(p, click.Option)]
        words += [[f"archivecrawl {name}"], *(option.opts for option in options)]
    assert [forms for forms in words if not any(form in text for form in forms)] == []


def test_every_key_of_the_job_is_read_somewhere():
    source = "".join(path.read_text() for path in (ROOT / "archivecrawl").rglob("*.py"))
    unread = [key.name for key in all_keys() if not re.search(rf'[."]{key.path[-1]}\b', source)]
    assert unread == []


def test_the_examples_of_an_order_and_a_frontier_work(runner, web):
    docs = ROOT / "docs/frontiers.md"
    runner.write("mylibrary.py", "\n".join(blocks(docs, "python")))
    web["/"] = page("/a/b/c", "/a", "/a/b")
    order, frontier = (block for block in blocks(docs, "toml") if "mylibrary" in block)

    for toml, expected in ((order, ["/a", "/a/b", "/a/b/c"]), (frontier, ["/a/b", "/a", "/a/b/c"])):
        web.hits.clear()
        runner.crawl(web.url(), toml=toml)
        assert [path for path in web.paths() if path.startswith("/a")] == expected


def test_the_example_of_a_script_archives_two_jobs_in_one_process(runner, web):
    web.default = lambda hit: page("/a", text=hit.host)
    script = blocks(ROOT / "docs/existing-projects.md", "python")[-1]
    script = re.sub(r"https://(\w+)\.example\.is/", lambda m: web.url(host=f"{m[1]}.test"), script)

    runner.finish(runner.spawn(sys.executable, runner.write("script.py", script)))

    for name in ("museum", "gallery"):
        archive = Archive(runner.path / "jobs" / name)
        archive.assert_whole()
        pages = [record.url for record in archive.captures() if record.url.endswith("/a")]
        assert pages == [web.url("/a", f"{name}.test")]
