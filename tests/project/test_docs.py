import re
from importlib import import_module

import pytest

from archivecrawl.job.keys import all_keys
from archivecrawl.job.layers import layer_from_toml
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


def test_every_public_name_can_be_imported():
    rows = re.findall(
        r"^\| `(archivecrawl[\w.]*)` \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.M
    )
    assert len(rows) > 5
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(import_module(module), name), (module, name)


def test_every_key_of_the_job_is_read_somewhere():
    source = "".join(path.read_text() for path in (ROOT / "archivecrawl").rglob("*.py"))
    unread = [key.name for key in all_keys() if not re.search(rf'[."]{key.path[-1]}\b', source)]
    assert unread == []


def test_the_examples_of_an_order_and_a_frontier_work(work, web):
    docs = ROOT / "docs/frontiers.md"
    work.write("mylibrary.py", "\n".join(blocks(docs, "python")))
    web["/"] = page("/a/b/c", "/a", "/a/b")
    order, frontier = (block for block in blocks(docs, "toml") if "mylibrary" in block)

    for toml, expected in ((order, ["/a", "/a/b", "/a/b/c"]), (frontier, ["/a/b", "/a", "/a/b/c"])):
        web.hits.clear()
        work.crawl(web.url(), toml=toml)
        assert [path for path in web.paths() if path.startswith("/a")] == expected
