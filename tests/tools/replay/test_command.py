"""`archivecrawl replay`, with a real pywb."""

import os
import re
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from archivecrawl.tools.replay import installed
from tests.support.commands import run
from tests.support.crawling import wait_until
from tests.support.needs import free_port, is_listening
from tests.support.tools import with_pywb
from tests.support.web import page


def status_of(url):
    try:
        return urlopen(url).status
    except HTTPError as error:
        return error.code


def ports_of_children(pid):
    """The TCP ports that a process's children listen on, each with its address."""
    children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    files = [f.resolve().name for c in children.split() for f in Path(f"/proc/{c}/fd").iterdir()]
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    listening = (row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in files)
    return {int(place[9:], 16): place[:8] for place in listening}


def test_a_job_is_served_from_its_own_files_for_as_long_as_the_command_runs(runner, web):
    job = runner.path / "a {strange} [place]*"
    web["/"], web["/live"] = page(text="first edition"), page()
    runner.run("crawl", "--job", job, web.url(), "--profile", "own-site")
    files = {path: path.stat().st_mtime_ns for path in job.rglob("*")}
    runner.env, port = with_pywb(runner.env) | {"TMPDIR": str(runner.path)}, free_port()
    runner.env["http_proxy"] = web.url()

    command = (sys.executable, "-m", "archivecrawl", "replay", job, "--port", port)
    with (said := runner.path / "said.txt").open("w") as file:
        process = runner.spawn(*command, stdout=file, stderr=file)
    wait_until(lambda: "Ctrl-C" in said.read_text() or process.poll() is not None)
    [link] = re.findall(rf"http://127.0.0.1:{port}/\S+", said.read_text())

    assert "first edition" in urlopen(link).read().decode()
    assert status_of(f"{link}live") == 404
    assert "/live" not in web.paths()
    assert status_of(f"http://127.0.0.1:{port}/") == 403
    assert {path: path.stat().st_mtime_ns for path in job.rglob("*")} == files
    ports = ports_of_children(process.pid)
    assert list(ports.values()) == ["0100007F"] * 2
    assert {status_of(f"http://127.0.0.1:{own}/") for own in ports} == {403}

    web["/"] = page(text="second edition")
    del runner.env["http_proxy"]
    runner.run("crawl", "--job", job, web.url(), "--profile", "own-site")
    assert "second edition" in urlopen(link).read().decode()

    process.kill()
    wait_until(lambda: not any(map(is_listening, ports)))
    wait_until(lambda: not any(runner.path.glob("archivecrawl-replay-*")))


@pytest.mark.parametrize(
    ("wayback", "cause"),
    [
        ("", "is not installed"),
        ("\x7fELF", "is not pywb's"),
        (f"#!{sys.executable} -E", "No module named"),
    ],
)
def test_without_pywb_one_line_says_how_to_get_it(tmp_path, monkeypatch, wayback, cause):
    job = Path(__file__).parents[2] / "project/stored/format-1"
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    if wayback:
        (tmp_path / "wayback").write_text(wayback)
        (tmp_path / "wayback").chmod(0o755)

    code, output = run("replay", job)

    [line] = output.splitlines()
    assert (code, cause in line, "replay --install" in line) == (2, True, True), line


def test_an_installation_that_fails_leaves_nothing_to_be_found(tmp_path, monkeypatch):
    def commands(home, requirements):
        yield ["install", "-D", os.devnull, home / "bin/wayback"]
        yield ["false"]

    monkeypatch.setattr(installed, "commands", commands)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    code, output = run("replay", "--install")

    assert (code, "could not be installed" in output) == (2, True)
    assert list(tmp_path.rglob("wayback")) == []
