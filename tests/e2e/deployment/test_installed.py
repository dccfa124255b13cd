"""Installed from a repository by way of a wheel, and used in an empty folder."""

import sys
import zipfile

from tests.support.archive import Archive
from tests.support.needs import program
from tests.support.web import page


def test_a_wheel_built_from_a_git_url_has_every_file_and_crawls(runner, web, checkout):
    def run(*command, cwd=runner.path):
        return runner.finish(runner.spawn(*command, cwd=cwd))

    git = (program("git"), "-C", checkout, "-c", "user.name=Test", "-c", "user.email=t@a.test")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "All")
    pip, offline = (sys.executable, "-m", "pip"), ("--no-index", "--no-deps")
    del runner.env["PYTHONPATH"]
    run(*pip, "wheel", *offline, "--no-build-isolation", f"git+{checkout.as_uri()}")
    (wheel,) = runner.path.glob("*.whl")
    files = [path for path in (checkout / "archivecrawl").rglob("*") if path.is_file()]
    with zipfile.ZipFile(wheel) as packed:
        assert {str(path.relative_to(checkout)) for path in files} <= set(packed.namelist())

    site, empty = runner.path / "site", runner.path / "empty"
    run(*pip, "install", *offline, "--no-compile", "--target", site, wheel)
    runner.env["PYTHONPATH"] = str(site)
    empty.mkdir()
    web["/"] = page("/a")
    command = site / "bin/archivecrawl"
    run(command, "demo", cwd=empty)
    run(command, "crawl", web.url(), "--job", "job", "--profile", "packaged", cwd=empty)

    assert len(Archive(empty / "jobs/demo").captures()) > 5
    assert Archive(empty / "jobs/job").capture(web.url("/a")).status == 404
