"""The manual's units: systemd checks them, and their commands and signals are really run."""

import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.project.test_docs import blocks
from tests.support.crawling import ROOT, wait_until
from tests.support.needs import free_port, is_listening, program
from tests.support.web import page, stall

#: By the file name in each one's first line.
UNITS = {text.split()[1]: text for text in blocks(ROOT / "docs/unattended.md", "ini")}
INSTALLED = "/opt/archivecrawl/bin"


def setting(unit, name):
    return re.search(rf"^{name}=(.*)", UNITS[unit], re.MULTILINE)[1]


def start(runner, unit, replaced, replacement):
    program, *arguments = shlex.split(setting(unit, "ExecStart").replace(replaced, replacement))
    assert program == f"{INSTALLED}/archivecrawl"
    return runner.spawn(sys.executable, "-m", "archivecrawl", *arguments)


def stop(runner, unit, process):
    """Both of the units' kill modes send the signal to the main process alone."""
    assert setting(unit, "KillMode") in ("mixed", "process")
    process.send_signal(signal.Signals[setting(unit, "KillSignal")])
    return runner.finish(process)


def test_systemd_finds_no_fault_in_the_units(tmp_path):
    for name, text in UNITS.items():
        (tmp_path / name).write_text(text.replace(INSTALLED, str(Path(sys.executable).parent)))
    command = [program("systemd-analyze"), "verify", "--man=no", *(tmp_path / n for n in UNITS)]
    verdict = subprocess.run(command, capture_output=True, text=True, check=False)
    # An unknown key is only warned of. The machine's own units may have faults too.
    faults = [line for line in verdict.stderr.splitlines() if "archivecrawl" in line]
    assert (len(UNITS), verdict.returncode, faults) == (2, 0, [])


@pytest.mark.crawl
def test_a_crawl_stops_cleanly_and_a_restart_resumes_it(runner, web):
    unit = "archivecrawl@.service"
    web["/"], web["/slow"] = page("/slow"), stall
    runner.write("jobs/job/seeds.txt", web.url())
    crawl = start(runner, unit, "%i", "job")
    wait_until(lambda: "/slow" in web.paths())
    assert "Stopped" in stop(runner, unit, crawl).output
    assert not list(runner.job.glob("warcs/*.open"))

    web["/slow"] = page()
    archive = runner.finish(start(runner, unit, "%i", "job"))
    archive.assert_whole()
    assert len(list(runner.job.glob("runs/*"))) == 1
    assert web.paths().count("/") == 1
    assert archive.capture(web.url("/slow")).status == 200


@pytest.mark.crawl
def test_the_console_takes_its_token_from_the_environment_and_stops_cleanly(runner):
    unit, port = "archivecrawl-console.service", free_port()
    runner.env["ARCHIVECRAWL_TOKEN"] = token = "from the environment file"
    console = start(runner, unit, "8642", str(port))
    wait_until(lambda: is_listening(port))
    headers = {"Authorization": f"Bearer {token}"}
    with urlopen(Request(f"http://127.0.0.1:{port}/api/jobs", headers=headers)) as answer:
        assert answer.read() == b"[]"
    assert token not in stop(runner, unit, console).output
