"""Notices to a real mail server and a webhook, both on loopback."""

import email
import email.policy
import json

import pytest
from aiosmtpd.controller import Controller

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.postprocess.notices import delivery
from archivecrawl.postprocess.notices.extension import Throttle
from tests.support.commands import run
from tests.support.crawling import wait_until
from tests.support.needs import free_port
from tests.support.web import page, response, stall

SECRET = "hunter2"
STORM = """
from archivecrawl.runtime.context import CrawlContext

class Storm:
    @classmethod
    def from_crawler(cls, crawler):
        storm = cls()
        storm.alert = CrawlContext.of(crawler).control.alert
        return storm

    def process_item(self, item):
        for _ in range(50 * item.url.endswith("/storm")):
            self.alert("<script>x</script> <!channel> @everyone [a](http://b.test/)")
        return item
"""


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mail():
    mailbox = Mailbox()
    server = Controller(mailbox, "127.0.0.1", free_port(), ready_timeout=60)
    server.start()
    mailbox.url = f"mailto://127.0.0.1:{server.port}?from=crawl@library.test&to=desk@library.test"
    yield mailbox
    server.stop()


@pytest.fixture
def hook(make_web):
    hook = make_web()
    hook.default = response("ok")
    hook.address_for_apprise = f"json://127.0.0.1:{hook.port}/{SECRET}"
    hook.notices = lambda: [json.loads(hit.body) for hit in hook.hits]
    return hook


def test_a_storm_of_alerts_and_the_verdict_reach_mail_and_a_webhook(runner, web, mail, hook):
    web["/"], web["/storm"] = page("/storm"), page("/last")
    web["/last"] = lambda hit: wait_until(lambda: mail and hook.hits) and page()
    runner.write("jobs/job/storm.py", STORM)
    urls = [mail.url, hook.address_for_apprise, f"json://u:{SECRET}@127.0.0.1:{free_port()}/"]
    runner.write(
        "jobs/job/job.toml",
        f'seeds = ["{web.url()}"]\nnotify.urls = {json.dumps(urls)}\nfetch.timeout = 90\n'
        'processors = [{ stage = "write", use = "storm.Storm" }]',
    )

    result = runner.scrapy("crawl", "archive", "-s", "ARCHIVE_JOB=job", "-L", "DEBUG")

    alerts, end = hook.notices()
    assert (alerts["title"], alerts["type"]) == ("job: 50 alerts", "warning")
    assert "And 30 more" in alerts["message"]
    assert not any(mark in alerts["message"] for mark in ("<", "@everyone", "]("))
    assert (end["title"], end["type"]) == ("job: finished. This crawl looks good", "success")
    assert "Verdict: good" in end["message"]
    assert [message["Subject"] for message in mail] == [alerts["title"], end["title"]]
    assert "<script" not in mail[0].get_body().get_content()
    assert "could not be sent to URL 3 (json://)" in result.alerts()

    assert run("package", runner.job, "--format", "bagit", "-o", runner.path / "bag")[0] == 0
    files = [*runner.job.rglob("*"), *runner.path.glob("bag/**/*"), *runner.path.glob("output*")]
    holding = [path for path in files if path.is_file() and SECRET.encode() in path.read_bytes()]
    assert (holding, result.holding(SECRET)) == ([runner.job / "job.toml"], [])


def test_several_workers_send_one_notice_and_so_does_an_error(runner, web, hook):
    option = f"-snotify.urls={hook.address_for_apprise}"

    result = runner.crawl(web.url(), "--workers", "2", option)

    (end,) = hook.notices()
    assert (end["title"], end["type"]) == ("job: finished. This crawl went wrong", "failure")
    assert SECRET not in (result.runs[0] / "command-line.json").read_text()

    (frontier,) = runner.job.glob("state/runs/*/frontier.db")
    frontier.write_bytes(b"not a database" * 1000)
    runner.crawl("--resume", option, code=2)
    _, error = hook.notices()
    assert (error["type"], "frontier.db is damaged" in error["message"]) == ("failure", True)


@pytest.mark.parametrize(
    ("workers", "mistake", "said"),
    [(1, "", "NO_SUCH_HOOK is not set"), (2, "limits.urls = 'many'", "limits.urls")],
)
def test_a_crawl_that_is_refused_says_so(runner, web, hook, workers, mistake, said):
    urls = json.dumps(["${NO_SUCH_HOOK}", hook.address_for_apprise])
    runner.write("jobs/job/job.toml", f'seeds = ["{web.url()}"]\nnotify.urls = {urls}\n{mistake}')

    runner.run("crawl", "--job", "job", "--workers", str(workers), code=2)

    (notice,) = hook.notices()
    assert (notice["title"], notice["type"]) == ("job: did not start", "failure")
    assert said in notice["message"]


def job_with(*urls):
    return Job(JobFolder.named("none"), own={"notify": {"urls": urls}})


@pytest.mark.slow
def test_urls_that_cannot_work_are_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("HOOK", "json://127.0.0.1:1/")
    with pytest.raises(JobError, match=r"use URL 2 \(jsno://\), URL 3 \(no scheme\)") as refusal:
        delivery.check_urls(job_with("${HOOK}", f"jsno://127.0.0.1/{SECRET}", SECRET))
    assert SECRET not in str(refusal.value)
    with pytest.raises(JobError, match="NO_SUCH_HOOK is not set"):
        delivery.check_urls(job_with("${NO_SUCH_HOOK}"))


@pytest.mark.slow
def test_a_service_that_hangs_is_given_up(hook, monkeypatch):
    monkeypatch.setattr(delivery, "_SEND_SECONDS", 2)
    hook.default = stall
    job = job_with(f"{hook.address_for_apprise}?rto=3600")
    assert "could not be sent to URL 1" in delivery.send(job, delivery.Notice("a", "b", "info"))


def test_a_day_of_alerts_is_a_notice_an_hour_and_a_quiet_spell_starts_afresh():
    throttle, now, sent = Throttle(), 0, []
    while now < 86400:
        sent.append(now := now + throttle.delay(now))
    assert sent[:4] == [2, 62, 182, 422]
    assert len(sent) == 30
    assert [throttle.delay(now + 7200), throttle.delay(now + 7202)] == [2, 60]
