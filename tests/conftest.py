import compileall

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.crawling import ROOT, CrawlRunner  # noqa: E402
from tests.support.web import Web  # noqa: E402

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


def pytest_sessionstart(session):
    # Where PYTHONDONTWRITEBYTECODE is set, each of hundreds of crawls would compile the package.
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(ROOT / "archivecrawl", quiet=2)


@pytest.fixture
def make_web():
    webs = []

    def make(*args, **kwargs):
        webs.append(Web(*args, **kwargs))
        return webs[-1]

    yield make
    for web in webs:
        web.stop()


@pytest.fixture
def web(make_web):
    return make_web()


@pytest.fixture
def runner(tmp_path):
    runner = CrawlRunner(tmp_path)
    yield runner
    runner.close()
