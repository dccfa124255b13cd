"""`takedown --erase`: what is gone, what stays, and kills on the way."""

import json
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from tests.project.test_stored_formats import FOLDERS, PATHS, SITE, serve
from tests.support.archive import Archive
from tests.support.commands import run
from tests.support.pywb import pywb
from tests.tools.takedown.site import COPIES, PICTURE, SECRET, payloads

ERASE = ("--prefix", "--reason", "order 17", "--erase", "--yes")


def members(job):
    """Each record's stored bytes, by its ID."""
    files = {warc.name: warc.read_bytes() for warc in Archive(job).warcs}
    return {
        r.headers["WARC-Record-ID"]: files[r.filename][r.offset : r.offset + r.length]
        for r in Archive(job).records()
    }


def ledger_rows(job):
    with closing(sqlite3.connect(job / "state/workers/main/ledger.db")) as db:
        queries = ("SELECT original FROM originals", "SELECT visit FROM visits")
        return [[json.loads(text) for (text,) in db.execute(query)] for query in queries]


def events(job):
    return [json.loads(line) for line in (job / "takedowns.jsonl").read_text().splitlines()]


def test_only_the_captures_go_and_the_job_goes_on(runner, job, web):
    archive, before = Archive(job), members(job)
    doomed = [r for r in archive.records() if r.url in map(web.url, ("/case", "/case/photo.gif"))]
    copies = [record for path in COPIES for record in archive.captures(web.url(path))]
    assert {record.type for record in copies} == {"revisit"}
    assert any(not record.block for record in copies), "none is a 304"
    assert list(job.glob("mirror/*/case/photo.gif"))

    assert run("takedown", job, web.url("/case"), *ERASE)[0] == 0

    after = members(job)
    assert before.keys() - after.keys() == {r.headers["WARC-Record-ID"] for r in doomed}
    changed = {identity for identity in after if after[identity] != before[identity]}
    assert changed == {record.headers["WARC-Record-ID"] for record in copies}
    types = [[record.type for record in archive.captures(web.url(path))] for path in COPIES]
    assert types == [["response", "revisit"], ["revisit", "revisit"], ["response", "revisit"]]
    assert archive.holding(SECRET) == []
    assert [path.name for path in job.glob("mirror/*/case*") if path.is_file()] == ["cases@.html"]
    assert not list(job.glob("mirror/*/case/*"))
    archive.assert_whole()
    assert run("verify", job)[0] == 0
    assert [(e["action"], e["captures"]) for e in events(job)] == [("takedown", 4), ("erase", 4)]
    with pywb(job) as replay:
        assert replay.get(web.url("/case"))[0] == 404
        for path in COPIES:
            assert {replay.get(web.url(path), time) for time in (2000, 2999)} == {(200, PICTURE)}
    places = {(r.filename, r.offset): r for r in archive.records("response", "revisit")}
    originals, visits = ledger_rows(job)
    assert all(places[o[7], o[8]].headers["WARC-Record-ID"] == o[6] for o in originals)
    assert {places[v[3], v[4]].type for v in visits} == {"response"}
    assert all(places[v[1], v[2]].headers["WARC-Date"] == v[0] for v in visits)

    run("takedown", job, web.url("/case"), "--prefix", "--undo")
    result = runner.crawl()

    assert "if-none-match" not in next(hit for hit in web.hits if hit.path == "/case").headers
    assert result.capture(web.url("/case")).type == "response"
    assert result.captures(web.url(COPIES[1]))[-1].type == "revisit"
    assert payloads(job, web.url("/case/photo.gif")) == [PICTURE]
    assert result.alerts() == ""
    assert run("verify", job)[0] == 0


def test_a_record_that_a_crash_tore_goes_too(job, web):
    stored, tails = members(job), {"unreadable": bytes(100)}
    for name in ("later", "cases"):
        record = Archive(job).captures(web.url(f"/{name}"))[0]
        tails[name] = stored[record.headers["WARC-Record-ID"]][:-20]
    (job / "torn").mkdir()
    for name, tail in tails.items():
        (job / f"torn/{name}.warc.gz.1").write_bytes(tail)

    assert run("takedown", job, web.url("/later"), *ERASE)[0] == 0

    def names(paths):
        return sorted(Path(path).name.partition(".")[0] for path in paths)

    assert names(job.glob("torn/*")) == ["cases", "unreadable"]
    assert [names(e["copies"]) for e in events(job)] == [["later", "unreadable"], ["unreadable"]]


def is_killed_at(step, *arguments):
    """Runs a command in a child, which is killed just before its nth change to a file."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
    steps = count()

    def hook(event, details):
        is_change = event in ("os.rename", "os.remove") and os.path.lexists(details[0])
        is_ledger = event == "sqlite3.connect" and "ledger.db?mode=rwc" in str(details[0])
        if (is_change or is_ledger) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(hook)
        run(*arguments)
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_loses_nothing(job, web, tmp_path):
    whole = shutil.copytree(job, tmp_path / "whole")
    run("takedown", whole, web.url("/case"), *ERASE)

    def state(path):
        files = (each for each in path.rglob("*") if each.is_file())
        kept = (f for f in files if not {"state", "takedowns.jsonl"} & {*f.relative_to(path).parts})
        actions = [event["action"] for event in events(path)]
        return {f.relative_to(path): f.read_bytes() for f in kept}, ledger_rows(path), actions

    expected, refusals = state(whole), 0
    for step in count():
        killed = shutil.copytree(job, tmp_path / str(step))
        command = ("takedown", killed, web.url("/case"), *ERASE)
        if not is_killed_at(step, *command):
            break
        code, said = run("verify", killed)
        is_refused = code == 2 and "--erase` again" in said
        assert code == 0 or is_refused, said
        refusals += is_refused
        if is_refused:
            assert run("upload", killed, "-s", f"upload.to={tmp_path}")[0] == 2
        assert run(*(("recover", killed) if is_refused and step % 2 else command))[0] == 0
        assert state(killed) == expected, step
    assert refusals > 10
    assert run("verify", whole)[0] == 0


@pytest.mark.parametrize("stored", ["/case/photo.gif", COPIES[0]])
def test_a_warc_in_storage_is_named_and_nothing_is_lost_meanwhile(job, web, tmp_path, stored):
    archive, vault = Archive(job), tmp_path / "warcs"
    name = archive.captures(web.url(stored))[0].filename
    upload = ("upload", job, "-s", f"upload.to={vault}")
    assert run(*upload, "-s", "upload.remove_local=true", name)[0] == 0

    code, said = run("takedown", job, web.url("/case"), *ERASE)

    assert (code, "--restore" in said, events(job)[-1]["unreached"]) == (1, True, [name])
    assert run("verify", job)[0] == run("upload", job, "--restore")[0] == 0
    assert archive.captures(web.url("/case/photo.gif"))[0].type == "response"
    assert run("takedown", job, web.url("/case"), *ERASE)[0] == 0
    assert archive.captures(web.url("/case/photo.gif")) == []
    assert [payloads(job, web.url(path)) for path in COPIES] == [[PICTURE] * 2] * 3
    assert (str(vault / name) in events(job)[0].get("copies", ())) == (stored != COPIES[0])
    assert run("verify", job)[0] == run(*upload)[0] == 0
    assert {r.url for r in Archive(tmp_path).records()} == {r.url for r in archive.records()}


def test_a_damaged_warc_is_not_given_a_new_digest(job, web):
    warc = job / "warcs" / Archive(job).captures(web.url("/case"))[-1].filename
    warc.write_bytes(warc.read_bytes() + b"\0")
    files = {path: path.read_bytes() for path in job.glob("*s/*") if path.is_file()}

    code, said = run("takedown", job, web.url("/case"), *ERASE)

    assert (code, "does not match the manifest" in said) == (2, True)
    assert {path: path.read_bytes() for path in job.glob("*s/*") if path.is_file()} == files
    assert not list(job.glob("erasing*"))


@pytest.mark.parametrize(("answer", "left"), [(b"n\n", 2), (b"y\n", 0)])
def test_it_asks_on_a_terminal(runner, job, web, answer, left):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    command = ("takedown", job, web.url("/case"), "--reason", "r", "--erase")
    process = runner.spawn(sys.executable, "-m", "archivecrawl", *command, stdin=terminal)

    assert "2 captures, for good?" in runner.finish(process, code=int(bool(left))).output
    assert len(payloads(job, web.url("/case"))) == left
    os.close(keyboard)
    os.close(terminal)


def test_a_killed_run_of_an_earlier_release_resumes_after_an_erase(runner, make_web):
    shutil.copytree(FOLDERS / "format-1", runner.job)

    assert run("takedown", runner.job, f"{SITE}/0", *ERASE)[0] == 0
    result = runner.crawl(*serve(make_web()))

    assert len(result.runs) == 1
    assert [result.capture(SITE + path).type for path in PATHS[3::3]] == [
        *("response", "revisit", "revisit")
    ]
    assert b"texts: 0" in payloads(runner.job, f"{SITE}/9")[0]
    assert run("verify", runner.job)[0] == 0
