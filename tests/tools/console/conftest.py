import os
import signal
from contextlib import suppress

import pytest

from archivecrawl.tools.client import LIVE, JobClient, job_folders
from tests.support.crawling import CrawlRunner
from tests.tools.console.support import Console, endless


def close(runner):
    """Crawls outlive whoever started them, and so would outlive the test."""
    runner.close()
    for folder in job_folders(runner.path / "jobs"):
        if (status := JobClient(folder).settled()).state in LIVE:
            with suppress(ProcessLookupError):
                os.kill(status.pid, signal.SIGKILL)


@pytest.fixture
def runner(tmp_path):
    runner = CrawlRunner(tmp_path)
    yield runner
    close(runner)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    """One for a whole module, whose tests give their jobs different names."""
    runner = CrawlRunner(tmp_path_factory.mktemp("console"))
    yield Console(runner)
    close(runner)


@pytest.fixture
def endless_web(web):
    web.default = endless
    return web
