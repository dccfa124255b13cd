"""One job's whole life, with the command that a wheel installs outside the checkout."""

import json
import re
import shutil
import signal
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.support.archive import Archive, successes
from tests.support.crawling import wait_until
from tests.support.needs import program
from tests.support.tools import with_pywb
from tests.support.web import in_turn, page, response, stall
from tests.tools.cxml.support import bean, cxml, rule, seeds, sequence


@pytest.fixture
def installed(runner, checkout):
    """The `archivecrawl` command of a new environment, which has the wheel of a Git URL."""

    def run(*command):
        return runner.finish(runner.spawn(*command))

    del runner.env["PYTHONPATH"]
    git = (program("git"), "-C", checkout, "-c", "user.name=Test", "-c", "user.email=t@a.test")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "All")
    pip, offline = (sys.executable, "-m", "pip"), ("--no-index", "--no-deps")
    run(*pip, "wheel", *offline, "--no-build-isolation", f"git+{checkout.as_uri()}")
    (wheel,) = runner.path.glob("*.whl")
    files = [path for path in (checkout / "archivecrawl").rglob("*") if path.is_file()]
    with zipfile.ZipFile(wheel) as packed:
        assert {str(path.relative_to(checkout)) for path in files} <= set(packed.namelist())
    shutil.rmtree(checkout)

    home = runner.path / "environment"
    venv.create(home, symlinks=True)
    python, (site,) = home / "bin/python", home.glob("lib/*/site-packages")
    run(*pip, "--python", python, "install", *offline, wheel)
    # This lends the dependencies. Python does not read the .pth files of a folder that it finds
    # this way, so an editable installation of the checkout stays out of reach.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    origin = run(python, "-c", "import archivecrawl; print(*archivecrawl.__path__)").output
    assert Path(origin.strip()) == site / "archivecrawl"
    return home / "bin/archivecrawl"


@pytest.mark.browser
@pytest.mark.long
def test_a_job_from_import_to_upload(runner, web, installed):
    def run(*arguments):
        return runner.finish(runner.spawn(installed, *arguments)).output

    archive, app, case, data = runner.archive, *map(web.url, ("/app", "/case", "/data-42"))
    web["/"] = page("/app", "/case", "/cal/1", text="The front page of the club")
    web["/case"] = page("/slow", text="A name that must be forgotten")
    web["/slow"] = in_turn(stall, page(text="Worth the wait"))
    web["/app"] = response("<p>The map of the club<script>fetch('/data-' + 6 * 7)</script>")
    web["/data-42"] = response("only a script asks for this", content_type="text/plain")

    run("demo")
    assert len(Archive(runner.path / "jobs/demo").captures()) > 5

    calendar = rule("MatchesRegex", decision="REJECT", regex=".*/cal/.*")
    beans = (
        seeds(web.url()),
        sequence(rule("Reject"), rule("SurtPrefixed"), calendar, name="scope"),
        bean("DispositionProcessor", minDelayMs=0, delayFactor=0),
        bean("WARCWriterProcessor", prefix="CLUB"),
    )
    run("import", runner.write("crawler-beans.cxml", cxml(*beans)), "--job", "job")
    assert (runner.job / "seeds.txt").read_text().split() == [web.url()]

    # Only the wheel has this profile. A link is fetched only after its page has been committed.
    crawl = ("crawl", "--job", "job", "--profile", "packaged")
    crawling = runner.spawn(installed, *crawl)
    wait_until(lambda: "/slow" in web.paths() or crawling.poll() is not None)
    crawling.kill()
    runner.finish(crawling, code=-signal.SIGKILL)
    assert list(runner.job.glob("warcs/CLUB-*.open"))

    run(*crawl)
    archive.assert_whole()
    assert len(archive.runs) == 1
    fetches = {"/": 1, "/app": 1, "/case": 1, "/slow": 2, "/cal/1": 0, "/data-42": 0}
    assert {path: web.paths().count(path) for path in fetches} == fetches
    assert archive.capture(web.url("/slow")).block == page(text="Worth the wait")

    program("chromium")
    web.hits.clear()
    pages = json.loads(run("qa", "job", "--json"))["pages"]
    assert {p["url"]: p["missing"] for p in pages if p["missing"]} == {app: [data]}
    assert all((runner.job / p["screenshot"]).read_bytes().startswith(b"\x89PNG") for p in pages)
    assert not web.hits

    assert "4 of 4 (100%) after" in run("patch", "job", "--qa")
    assert archive.capture(data).block == web.routes["/data-42"]

    runner.env = with_pywb(runner.env)
    with (said := runner.path / "replay.txt").open("w") as file:
        replaying = runner.spawn(installed, "replay", "job", stdout=file, stderr=file)
    wait_until(lambda: "Ctrl-C" in said.read_text() or replaying.poll() is not None)
    (link,) = re.findall(rf"(http://\S+\?url=){re.escape(web.url())}", said.read_text())
    web.stop()
    assert b"only a script asks for this" in urlopen(link + data).read()
    assert b"must be forgotten" in urlopen(link + case).read()

    run("takedown", "job", case, "--reason", "A court's order")
    with pytest.raises(HTTPError, match="404"):
        urlopen(link + case)
    replaying.send_signal(signal.SIGINT)
    runner.finish(replaying)

    kept = successes(archive.warcs)
    del kept[case]
    run("package", "job", "-o", "club.wacz")
    shutil.unpack_archive(runner.path / "club.wacz", runner.path / "club", "zip")
    assert successes(runner.path.glob("club/archive/*")) == kept
    listed = (runner.path / "club/pages/pages.jsonl").read_text().splitlines()[1:]
    assert {json.loads(line)["url"] for line in listed} == {web.url(), app, web.url("/slow")}

    assert archive.holding("must be forgotten")
    run("takedown", "job", case, "--erase", "--yes")
    assert not archive.holding("must be forgotten")

    warcs = {path.name: path.read_bytes() for path in archive.warcs}
    storage = runner.path / "storage"
    run("upload", "job", "-s", f"upload.to={storage}", "-s", "upload.remove_local=true")
    assert {path.name: path.read_bytes() for path in storage.iterdir()} == warcs
    assert successes(storage.iterdir()) == kept
    assert not archive.warcs
    assert "All is well" in run("verify", "job", storage)
