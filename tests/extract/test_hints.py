from importlib.resources import files

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.extract.document import Document
from archivecrawl.extract.hints import add_hints
from archivecrawl.extract.software import load_software
from archivecrawl.items import MINOR
from tests.extract.reading import SITE, read
from tests.extract.software_links import CASES
from tests.support.frontier_driver import make_job


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    return load_software(make_job(tmp_path_factory.mktemp("job")))


def hints(software, source, *links):
    capture = read(source + "".join(f'<a href="{link}">' for link in links))
    add_hints(Document(capture, capture.exchange), software)
    return {link.url.removeprefix(SITE): link.hint.replace(MINOR, "") for link in capture.links}


def test_the_built_in_software(built_in):
    wrong = [
        (name, link, hint)
        for name, source, link, kind in CASES
        if (hint := hints(built_in, source, link, "/?").get(link)) != (kind and f"{kind}:{name}")
    ]
    assert wrong == []


def own_software(tmp_path, content):
    (tmp_path / "own.toml").write_text(content)
    return load_software(make_job(tmp_path, 'scope.software_files = ["own.toml"]'))


def test_a_users_file_adds_software_and_replaces_it(tmp_path):
    software = own_software(
        tmp_path,
        """\ufeff[mediawiki]
        [Catalogue]
        Marks = "Made by Catalogue"
        names.cart = 'id="cart" href="/(\\w+)'
        tools = ['^/{cart}\\?add=']
        lists = ["/all"]
        """,
    )
    page = 'wgCanonicalNamespace Made by Catalogue <a id="cart" href="/karfa">'
    assert hints(
        software, page, "/karfa?add=1", "http://other.test/karfa?add=1", "/?action=edit"
    ) == {
        "/karfa": "",
        "/karfa?add=1": "tool:Catalogue",
        "http://other.test/karfa?add=1": "",
        "/?action=edit": "",
        "/all": "",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[Mine]\ntools = ['(']", r"own.toml, line 2: Mine.tools\[1\]: '\(' is not a regular"),
        ("[Mine]\n\ntool = ['x']", "own.toml, line 3: Mine.tool: unknown key. Did you mean"),
        ("[Mine]\nnames.a = 'x'", "line 2: Mine.names.a: 'x' has no group"),
        ("[Mine]\nmarks = ['']", "would be found everywhere"),
        ("tools = ['x']", "line 1: tools: expected a table"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, content, message):
    with pytest.raises(JobError, match=message):
        own_software(tmp_path, content)


def test_the_built_in_file_has_no_mistake(tmp_path, built_in):
    text = files("archivecrawl.extract").joinpath("software.toml").read_text()
    assert own_software(tmp_path, text) == built_in
