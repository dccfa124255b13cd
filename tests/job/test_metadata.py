import json
from zipfile import ZipFile

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.metadata import job_metadata
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.folder import JobFolder
from tests.support.commands import run
from tests.support.web import page

METADATA = '''
[metadata]
Title = "Þjóðin <b>kýs</b>"
collection = "Elections"
creator = "A library"
rights = """Reading room only.
secrets: kept"""
subjects = ["politics", "voting"]
secrets = "none"
resources = 2
"shelf mark" = "WEB 17"
dc.date = 2030-05-16
'''


def test_metadata_reach_warcinfo_and_the_wacz(runner, web):
    web["/"] = page()
    result = runner.crawl(web.url("/"), "-s", "metadata.creator=Another", toml=METADATA)
    lines = result.records("warcinfo")[0].block.decode().splitlines()
    assert {"isPartOf: Elections", "secrets: masked"} < set(lines)
    assert lines[lines.index("title: Þjóðin <b>kýs</b>") + 1 :] == [
        "collection: Elections",
        "creator: Another",
        "rights: Reading room only. secrets: kept",
        "subjects: politics",
        "subjects: voting",
        "metadata-secrets: none",
        "resources: 2",
        "shelf-mark: WEB 17",
        "dc.date: 2030-05-16",
    ]

    runner.write("jobs/job/job.toml", METADATA.replace("WEB 17", "WEB 18"))
    assert run("package", runner.job, "-o", runner.path / "job.wacz")[0] == 0
    package = json.loads(ZipFile(runner.path / "job.wacz").read("datapackage.json"))
    assert (package["title"], package["creator"]) == ("Þjóðin <b>kýs</b>", "Another")
    assert package["subjects"] == package["keywords"] == ["politics", "voting"]
    assert (package["shelf-mark"], package["metadata-resources"]) == ("WEB 18", "2")

    (runner.job / "job.toml").unlink()
    (result.runs[0] / "command-line.json").unlink()
    assert job_metadata(JobFolder(runner.job)).values()["shelf mark"] == ("WEB 17",)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('title = ["a", "b"]', "line 2: metadata.title: expected text"),
        ("funder = [{ a = 1 }]", "line 2: .*funder.*expected text"),
        ('" " = "a"', "a key without a name"),
    ],
)
def test_metadata_that_are_not_text_are_refused(line, message):
    with pytest.raises(JobError, match=message):
        layer_from_toml(f"[metadata]\n{line}", "job.toml")
