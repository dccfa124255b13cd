import sys

import pytest

from tests.support.crawling import TEST_PROFILE
from tests.support.redis import RedisServer


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path / "redis", "--appendonly", "yes") as server:
        yield server


@pytest.fixture
def start_worker(runner, redis):
    """Starts a worker as if on a machine of its own: in its own copy of the job's folder."""

    def start(machine, *arguments):
        runner.write(f"{machine}/profiles/default.toml", TEST_PROFILE)
        command = (sys.executable, "-m", "archivecrawl", "crawl", "--job", f"{machine}/job")
        return runner.spawn(*command, "-s", f"frontier.redis={redis.url}", *arguments)

    return start
