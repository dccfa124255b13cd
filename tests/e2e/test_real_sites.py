"""Debian's copies of two real sites, served by nginx, with wget as the yardstick."""

import subprocess
import sys

import pytest
from fastwarc.warc import ArchiveIterator

from tests.support.archive import successes
from tests.support.needs import free_port, lacking, program
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS, nginx, static_server


@pytest.mark.parametrize(
    ("root", "package"), [(PYTHON_DOCS, "python3.11-doc"), (POSTGRESQL_DOCS, "postgresql-doc-15")]
)
@pytest.mark.long
def test_everything_that_wget_gets_is_archived(runner, root, package):
    if not root.is_dir():
        lacking(f"Debian's package {package}")
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    wget = [program("wget"), "-q", "--no-proxy", "-r", "-l", "inf", "-p", "--delete-after"]

    with nginx(runner.path / "nginx", static_server(root, port), port):
        subprocess.run([*wget, "--warc-file=wget", url], cwd=runner.path, check=False)
        toml = f"scope.exclude = ['^(?!{url})']"
        result = runner.crawl(url, toml=toml)

    theirs, ours = successes([runner.path / "wget.warc.gz"]), successes(result.warcs)
    assert len(theirs) > 500
    assert theirs.items() <= ours.items()
    result.assert_whole()
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", *result.warcs], check=True)
    for path in result.warcs:
        with path.open("rb") as file:
            assert all(r.verify_block_digest() for r in ArchiveIterator(file, parse_http=False))
