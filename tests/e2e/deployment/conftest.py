import shutil

import pytest

from tests.support.crawling import ROOT


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project, to build from without leaving anything in the real one."""
    copy = tmp_path / "checkout"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "archivecrawl", copy / "archivecrawl", ignore=ignore)
    for name in ("README.md", "pyproject.toml", "scrapy.cfg", "setup.py", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    # Only the copy has this, so a crawl that finds it is not running the code under test in place.
    profiles = copy / "archivecrawl/job/config/profiles"
    (profiles / "packaged.toml").write_text((profiles / "own-site.toml").read_text())
    return copy
