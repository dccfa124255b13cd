"""A mistake stops the job before it starts, by name."""

import sys

import pytest
from scrapy.settings import Settings

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.install.archive_spider import install_archive_spider
from archivecrawl.job.job import load_job

MODULE = """
class Writer:
    def __init__(self, directory="."): pass
    def process_item(self, item): return item

class Slow:
    async def url_finished(self, capture): pass

limit = 3
"""


def processor(use, stage="write", more=""):
    return f'[[processors]]\nstage = "{stage}"\nuse = "{use}"\n{more}\n'


RULE = '[{ reject = "all" }]'
MISTAKES = [
    (processor("library.Writer", "wirte"), "line 2: processors[1].stage", 'mean "write"'),
    (processor("library.Writter"), "processors[1].use", 'mean "Writer"'),
    (processor("librar.Writer"), "processors[1].use", 'mean "library"'),
    (processor("archivecrawl.write.miror.MirrorWriter"), 'mean "archivecrawl.write.mirror"'),
    (processor("library.limit"), "is not a class"),
    (processor("unsound.Writer"), "ZeroDivisionError", "unsound.py, line 2"),
    (processor("library.Writer", "extract"), "has no method extract"),
    (processor("library.Slow", "postprocess"), "must not be async"),
    (processor("library.Writer", more='name = "WARC"'), '"WARC" is taken'),
    (processor("library.Writer") * 2, 'processors[2]: the name "Writer" is taken'),
    (processor("library.Writer", more="options.directry = 1"), ".options", 'mean "directory"'),
    (f"filters.fecth = {RULE}", "filters.fecth", 'mean "fetch"'),
    (f"filters.handover = {RULE}", "takes no filter"),
    (f"filters.robots = {RULE}", "takes no filter"),
    (f'[[overrides]]\nmatch = "a.test"\nfilters.wrac = {RULE}', 'mean "warc"'),
    ('filters.write = [{ use = "library.Rule" }]', "filters.write[1].use"),
    (
        'filters.fetch = [\n{ reject = "all" }, # [\n\n{ reject = "url", pattern = "(" },\n]',
        "line 4: filters.fetch[2].pattern",
    ),
    ('scope.use = "library.Scope"', "scope.use"),
    ('scrapy.ITEM_PIPELINES = { "library.Writr" = 1 }', "ITEM_PIPELINES", 'mean "Writer"'),
    ('scrapy.ITEM_PIPELINES = { "Writer" = 1 }', "expected an import path"),
    ("scrapy.ITEM_PIPELINES = { library.Writer = 1 }", "expected an import path"),
    ('scrapy.ITEM_PIPELINES = { "library.Writer" = "first" }', "expected a number"),
    ('scrapy.ITEM_PIPELINES = ["library.Writer"]', "expected a table"),
    ('scrapy.ITEM_PIPELINE = { "library.Writer" = 1 }', 'mean "ITEM_PIPELINES"'),
    ('scrapy.DOWNLOAD_HANDLERS.gopher = "library.Handler"', "DOWNLOAD_HANDLERS", '"Handler"'),
    ("scrapy.cookies_enabled = false", 'mean "COOKIES_ENABLED"'),
    ('scrapy.COOKIES_ENABLED = "perhaps"', "expected true or false"),
    ("scrapy.ARCHIVE_SCOPE_MAX_HOPS = 1", "a key of job.toml"),
]


@pytest.fixture
def install(runner, monkeypatch):
    runner.write("jobs/job/library.py", MODULE)
    runner.write("jobs/job/unsound.py", "\n1 / 0")
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def install(toml, **project):
        runner.write("jobs/job/job.toml", toml)
        job, settings = load_job(runner.job), Settings(project)
        install_archive_spider(settings, job)
        return job, settings

    yield install
    sys.modules.pop("library", None)


@pytest.mark.parametrize("mistake", MISTAKES, ids=[mistake[1] for mistake in MISTAKES])
def test_a_mistake_is_named(install, mistake):
    toml, *words = mistake
    with pytest.raises(JobError) as raised:
        install(toml)

    for word in words:
        assert word in str(raised.value)


def test_a_download_delay_is_a_floor_for_every_host(install):
    overrides = "".join(
        f'[[overrides]]\nmatch = "{host}"\npoliteness.min_delay = {delay}\n'
        for host, delay in {"quick.test": 1, "slow.test": 9}.items()
    )
    job, settings = install(overrides, DOWNLOAD_DELAY=2)

    configs = [job.config_for(f"http://{name}.test/") for name in ("other", "quick", "slow")]
    assert [config.politeness.min_delay for config in configs] == [2, 2, 9]
    assert settings["DOWNLOAD_DELAY"] == 0


def test_a_missing_class_leaves_no_job_behind(runner, web):
    setting = 'ITEM_PIPELINES={"nowhere.Writer": 1}'
    result = runner.scrapy("crawl", "archive", "-a", f"seeds={web.url()}", "-s", setting, code=2)

    assert 'ITEM_PIPELINES: cannot load "nowhere.Writer"' in result.output
    assert [path.name for path in (runner.path / "jobs").iterdir()] == ["profiles"]
