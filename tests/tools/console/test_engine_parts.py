"""The parts of Heritrix's API that need no console: Digest, the states, and builds."""

import asyncio
import re
from importlib.resources import files

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request
from requests.auth import HTTPDigestAuth

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.console.engine import cxml_file
from archivecrawl.tools.console.engine.digest import Digest
from archivecrawl.tools.console.engine.states import JobState, set_built
from archivecrawl.tools.console.security import Authenticator, Throttle
from archivecrawl.tools.cxml import import_job
from archivecrawl.tools.cxml.record import read_record

STARTER = (files("archivecrawl.tools.console.engine") / "crawler-beans.cxml").read_text()


def edited(cxml, seed, *overrides):
    """As scripts edit the stock profile."""
    settings = "\n".join(["http://operator.test/", *overrides])
    return re.sub(r"ENTER_AN_URL\w+", settings, cxml).replace(
        "http://example.example/example", seed
    )


def answer(challenge, password, method="GET"):
    client = HTTPDigestAuth("any, one", password)
    client.init_per_thread_state()
    client._thread_local.chal = dict(re.findall(r'(\w+)="?([^",]+)', challenge))
    return client.build_digest_header(method, "http://a.test/engine?a=1,2").removeprefix("Digest ")


def test_a_digest_answer_holds_for_one_request_and_for_a_short_time():
    now = [1000]
    digest = Digest("sécret", lambda: now[0])

    def check(credentials, target="/engine?a=1,2"):
        return digest.check(credentials, "GET", target)

    challenge = digest.challenge()
    right = answer(challenge, "sécret")
    assert check(answer(challenge, "wrong")) is False
    assert check(answer(challenge, "sécret", "POST")) is False
    assert check(right, "/engine/other") is None
    assert [check(right), check(right)] == [True, None]
    assert check(answer(Digest("sécret", lambda: now[0]).challenge(), "sécret")) is None
    now[0] += 300
    assert check(answer(challenge, "sécret")) is None
    for nonsense in ("", "a", "a=", '"', "=" * 8000, right.replace("nonce", "\udcff")):
        assert check(nonsense) is False


def test_a_wrong_password_is_throttled_as_a_wrong_token_is_and_a_stale_answer_is_not(monkeypatch):
    authenticator, attempts = Authenticator("short", []), []

    async def attempt(throttle, address, is_right):
        attempts.append(is_right)
        return is_right

    def challenge_after(credentials):
        request = make_mocked_request("GET", "/engine?a=1,2", {"Authorization": credentials})
        try:
            return asyncio.run(authenticator.require_digest(request))
        except web.HTTPUnauthorized as refusal:
            return refusal.headers["WWW-Authenticate"]

    monkeypatch.setattr(Throttle, "attempt", attempt)
    challenge = challenge_after("")
    assert "stale" not in challenge_after(f"Digest {answer(challenge, 'wrong')}")
    assert challenge_after(right := f"Digest {answer(challenge, 'short')}") is None
    assert "stale=true" in challenge_after(right)
    assert attempts == [False, True]


@pytest.mark.parametrize(
    ("status", "description", "actions"),
    [
        (JobStatus(), "Ready", "launch teardown"),
        (JobStatus("finished", started=1), "Ready", "launch teardown"),
        (JobStatus("pending"), "Active: PREPARING", "terminate teardown"),
        (JobStatus("stalled"), "Active: RUNNING", "pause checkpoint terminate teardown"),
        (
            JobStatus("paused", connections=1),
            "Active: PAUSING",
            "unpause checkpoint terminate teardown",
        ),
        (JobStatus("failed", started=1e12), "Finished: FINISHED_ABNORMAL", "teardown"),
        (
            JobStatus("finished", started=1e12, reason_code="byte_limit"),
            "Finished: FINISHED_DATA_LIMIT",
            "teardown",
        ),
    ],
)
def test_the_states_of_a_built_job(tmp_path, status, description, actions):
    folder = JobFolder(tmp_path)
    folder.state.mkdir()
    set_built(folder, is_built=True)
    state = JobState(folder, status)
    assert (state.description, state.actions) == (description, actions.split())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "job").mkdir()
    return JobFolder(tmp_path / "job")


def build(folder, cxml):
    (folder.path / "crawler-beans.cxml").write_text(cxml)
    return cxml_file.import_if_changed(folder)


def test_a_build_replaces_an_edited_file_only_when_its_translation_changes(folder):
    assert build(folder, edited(STARTER, "http://a.test/")) == []
    config = folder.config_file.read_text() + "# Edited.\n"
    folder.config_file.write_text(config)
    folder.seeds_file.write_text("http://own.test/")
    assert build(folder, edited(STARTER, "http://a.test/")) == []
    with pytest.raises(JobError, match="line 1"):
        build(folder, "<beans")
    assert folder.seeds_file.read_text() == "http://own.test/"

    (warning,) = build(folder, edited(STARTER, "http://b.test/"))
    assert folder.config_file.read_text() == config
    assert "b.test" in folder.seeds_file.read_text()

    (warning,) = build(folder, edited(STARTER, "http://b.test/", "disposition.minDelayMs=7000"))
    assert load_job(folder.path).config.politeness.min_delay == 7
    backups = sorted(folder.path.glob("*.bak"))
    assert [path.read_text() for path in backups] == [config, "http://own.test/"]
    assert backups[0].name in warning


@pytest.mark.parametrize("count", [1, 30])
def test_a_change_to_a_file_that_the_cxml_names_reaches_an_edited_job(folder, count):
    cxml = edited(STARTER, "http://a.test/", "scope.rules[4].surtsSourceFile=out.txt")
    sites = "".join(f"site{number}.test\n" for number in range(count))
    (folder.path / "out.txt").write_text(sites)
    build(folder, cxml)
    folder.config_file.write_text(folder.config_file.read_text() + "# Edited.\n")
    (folder.path / "out.txt").write_text(sites + "complained.test\n")
    warnings = build(folder, cxml)
    (file,) = [folder.config_file] if count == 1 else folder.path.glob("imported-*")
    assert "(test,complained," in file.read_text()
    # A long list has a file of its own, so job.toml and its edit can stay.
    assert ("# Edited." in folder.config_file.read_text()) == (count > 1) == (not warnings)


def test_a_new_jobs_untouched_cxml_file_displaces_no_settings(folder):
    folder.config_file.write_text("# Mine.")
    build(folder, STARTER)
    assert build(folder, STARTER) == []
    assert folder.config_file.read_text() == "# Mine."


def test_the_example_seed_is_not_crawled_and_displaces_no_seeds(folder):
    build(folder, STARTER)
    assert list(load_job(folder.path).seeds(print)) == []
    folder.seeds_file.write_text("http://own.test/")
    build(folder, STARTER.replace("basic", "renamed"))
    assert list(load_job(folder.path).seeds(print)) == ["http://own.test/"]


def test_a_job_that_the_command_imported_keeps_its_edits(folder):
    cxml = edited(STARTER, "http://a.test/", "crawlController.pauseAtStart=false")
    (folder.path / "crawler-beans.cxml").write_text(cxml)
    import_job(folder.path, folder.path)
    folder.config_file.write_text("# Edited.")
    assert build(folder, cxml) == []
    assert folder.config_file.read_text() == "# Edited."
    assert not read_record(folder).pauses_at_start
