import os
import signal
from contextlib import suppress

import pytest

from archivecrawl.tools.client import LIVE, JobClient, job_folders
from tests.console.support import Console, endless
from tests.support.crawling import Workplace


def close(work):
    """Crawls outlive whoever started them, and so would outlive the test."""
    work.close()
    for folder in job_folders(work.path / "jobs"):
        if (status := JobClient(folder).settled()).state in LIVE:
            with suppress(ProcessLookupError):
                os.kill(status.pid, signal.SIGKILL)


@pytest.fixture
def work(tmp_path):
    workplace = Workplace(tmp_path)
    yield workplace
    close(workplace)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    """One for a whole module, whose tests give their jobs different names."""
    workplace = Workplace(tmp_path_factory.mktemp("console"))
    yield Console(workplace)
    close(workplace)


@pytest.fixture
def endless_web(web):
    web.default = endless
    return web
