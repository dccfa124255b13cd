import compileall
import gc
import inspect
import os
import re
import subprocess
from itertools import islice

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support")
# Scrapy's cookie middleware would have tldextract download the Public Suffix List.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

from archivecrawl.frontier.politeness.turns_file import FOLDER_VARIABLE  # noqa: E402
from tests.support.crawling import ROOT, CrawlRunner  # noqa: E402
from tests.support.needs import lacking  # noqa: E402
from tests.support.redis import RedisCluster  # noqa: E402
from tests.support.web import Web  # noqa: E402

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

# The tests make many objects that live long, and few cycles.
gc.set_threshold(50_000)

#: A test gets a marker if it, one of its fixtures or its parameters has one of these names.
MARKERS = {
    "crawl": {"runner", "console", "CrawlRunner"},
    "redis": {"redis", "RedisServer", "cluster"},
    "browser": {"chromium", "_chromium", "replaywebpage"},
    "nginx": {"nginx"},
    "slow": {"S3Server"},
}


def pytest_itemcollected(item):
    names = {*item.fixturenames, *re.findall(r"\w+", item.name.partition("[")[2])}
    for function in (item.function, *(getattr(item.module, n, None) for n in item.fixturenames)):
        if code := getattr(inspect.unwrap(function), "__code__", None):
            names.update(code.co_names)
    for marker, signs in MARKERS.items():
        if names & signs:
            item.add_marker(marker)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Has each test process begin with `long` tests, so that none ends the run alone with one.

    `--dist=worksteal` first cuts the list into equal parts, one for each process.
    """
    processes = getattr(config, "workerinput", {}).get("workercount", 1)
    long = [item for item in items if item.get_closest_marker("long")]
    others, ordered = (item for item in items if item not in long), []
    for number in range(processes):
        size = (len(items) - len(ordered)) // (processes - number)
        first = long[number::processes]
        ordered += [*first, *islice(others, max(0, size - len(first)))]
    items[:] = [*ordered, *others]


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionstart(session):
    # Where PYTHONDONTWRITEBYTECODE is set, each of hundreds of crawls would compile the package.
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(ROOT / "archivecrawl", quiet=2)


@pytest.fixture(scope="session", autouse=True)
def _own_turns(tmp_path_factory):
    """Keeps the crawls of tests from taking turns with the user's, or with other test processes."""
    os.environ[FOLDER_VARIABLE] = str(tmp_path_factory.mktemp("turns"))


@pytest.fixture(scope="session")
def _cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(_cluster):
    """The session's Redis Cluster, whole and empty."""
    _cluster.heal()
    _cluster.flush()
    return _cluster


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


@pytest.fixture
def resize_disk(runner):
    """Puts the job on a file system of 5 MB, and gives a function that changes its size."""
    runner.job.mkdir()
    if os.geteuid() or subprocess.call(
        ["mount", "-t", "tmpfs", "-o", "size=5m", "none", runner.job]
    ):
        lacking("root, to mount a small file system")
    yield lambda size: subprocess.check_call(["mount", "-o", f"remount,size={size}", runner.job])
    runner.close()
    subprocess.check_call(["umount", "--lazy", runner.job])
