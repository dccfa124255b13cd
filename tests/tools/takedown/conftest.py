import shutil

import pytest

from tests.support.crawling import CrawlRunner
from tests.support.web import Web
from tests.tools.takedown import site


@pytest.fixture(scope="package")
def _crawled(tmp_path_factory):
    runner, web = CrawlRunner(tmp_path_factory.mktemp("takedown")), Web()
    site.serve(web)
    runner.crawl(web.url(), toml=site.SETTINGS)
    runner.crawl()
    yield runner.job, web
    web.stop()


@pytest.fixture
def web(_crawled):
    _crawled[1].hits.clear()
    return _crawled[1]


@pytest.fixture
def job(_crawled, runner):
    """A copy of a job that has crawled the site twice, the second time into revisits."""
    return shutil.copytree(_crawled[0], runner.job)
