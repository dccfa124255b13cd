"""Which run a folder meets in Redis, over a job's life."""

import os
import shutil
import signal
import sys

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.layout import worker_directories
from archivecrawl.job.state.runs import all_runs, new_run_id
from archivecrawl.job.state.status import read_status, worker_status
from archivecrawl.tools.client import JobClient
from tests.support.archive import Archive
from tests.support.crawling import TEST_PROFILE, wait_until
from tests.support.web import page, response, slowly

PATHS = [f"/{n}" for n in range(40)]
EMBEDDED = "-sfrontier.redis="


class Machine:
    def __init__(self, runner, web, redis, name):
        self.folder = JobFolder(runner.path / name / "job")
        self.client, self.archive = JobClient(self.folder), Archive(self.folder.path)
        self._work, self._web, self._redis = runner, web, redis
        runner.write(f"{name}/profiles/default.toml", TEST_PROFILE)
        self.set_seed(web.url())

    def set_seed(self, seed):
        toml = f'seeds = ["{seed}"]\nfrontier.redis = "{self._redis.url}"\ndedup.enabled = true'
        self._work.write(self.folder.config_file, toml)

    def start(self, *arguments):
        command = (sys.executable, "-m", "archivecrawl", "crawl", "--job", self.folder.path)
        return self._work.spawn(*command, *arguments)

    def crawl(self, *arguments, code=0):
        return self._work.finish(self.start(*arguments), code).output

    def begin(self, *arguments):
        """Returns a crawl that is under way, and cannot finish while the site is slow."""
        self._web.is_slow, asked = True, len(self._web.hits)
        process = self.start(*arguments)
        wait_until(lambda: len(self._web.hits) > asked + 5)
        return process

    def crawl_a_little(self, *arguments):
        process = self.begin(*arguments)
        process.terminate()
        self._work.finish(process)
        self._web.is_slow = False

    @property
    def runs(self):
        return [run.id for run in all_runs(self.folder)]


@pytest.fixture
def machines(runner, web, redis):
    def answer(hit):
        # While the site is slow each page leads to a new one, so the crawl cannot finish.
        if not web.is_slow:
            return page(text=hit.path)
        web[more := f"/more-{len(web.hits)}"] = answer
        return slowly(page(more, text=hit.path), 0.2)(hit)

    web.is_slow = False
    web["/"] = page(*PATHS)
    web.routes |= dict.fromkeys(PATHS, answer)
    return Machine(runner, web, redis, "a"), Machine(runner, web, redis, "b")


def test_a_run_that_the_folder_abandoned_is_not_taken_up_again(machines):
    a, _ = machines
    a.crawl_a_little()
    a.crawl("--new", EMBEDDED)

    a.crawl()

    assert len(a.runs) == 3


def test_a_run_outside_redis_is_not_given_up_for_an_older_one_inside(machines, web, redis):
    a, _ = machines
    a.crawl()
    a.crawl(EMBEDDED, "-slimits.urls=3")

    assert "outside Redis" in a.crawl("--resume", f"-sfrontier.redis={redis.url}", code=2)
    a.crawl("--resume")
    assert web.paths().count(PATHS[-1]) == 2


def test_a_redis_that_has_gone_back_to_an_earlier_run_is_refused(machines, redis):
    a, _ = machines
    a.crawl()
    a.crawl_a_little()
    redis.client.hset("job:run", mapping={"id": a.runs[0], "finished": 0})

    assert "it has lost its data" in a.crawl(code=2)


def test_an_idle_run_with_other_seeds_is_not_joined_unasked(machines, web):
    a, b = machines
    a.crawl_a_little()
    b.set_seed(web.url("/other", "other.test"))

    assert "with other seeds" in b.crawl(code=2)
    b.crawl("--new")
    assert b.runs > a.runs


def test_a_folder_says_that_it_carries_on_from_others(machines):
    a, b = machines
    a.crawl_a_little()

    assert "which was begun in another folder" in b.crawl()
    assert b.runs == a.runs


def test_new_is_heeded_while_the_leases_of_this_folders_dead_workers_last(machines, runner):
    a, _ = machines
    crawl = a.begin("--workers", 2)
    wait_until(lambda: read_status(a.folder).workers == 2)
    pids = [worker_status(a.folder, path.name).pid for path in worker_directories(a.folder)]
    for pid in (crawl.pid, *pids):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not a.client.launcher.is_alive())

    a.crawl("--new", "-slimits.urls=1")

    assert len(a.runs) == 2


def test_a_seed_that_was_added_to_a_stopped_machine_is_fetched_by_its_resume(machines, web):
    a, b = machines
    b.crawl_a_little()
    b.client.add([web.url("/added", "other.test")])
    a.crawl()

    b.client.resume()

    wait_until(lambda: not b.client.launcher.is_alive())
    assert ("/added" in web.paths(), len(b.runs)) == (True, 1)


def test_a_stopped_runs_command_line_does_not_pass_to_the_next_run(machines, runner, web, redis):
    a, b = machines
    runner.write(b.folder.config_file, f'seeds = ["{web.url()}"]')
    b.crawl_a_little("-sscope.exclude=/39", f"-sfrontier.redis={redis.url}")
    a.crawl("-sscope.exclude=/39")
    a.crawl_a_little()

    assert "ARCHIVE_SCOPE_EXCLUDE" in b.crawl("--resume", code=2)
    b.crawl("--resume")

    assert (web.paths().count("/39"), b.runs) == (1, a.runs)


def test_a_patch_of_an_old_run_does_not_outrank_a_stopped_one(machines, runner):
    a, b = machines
    b.crawl()
    a.crawl_a_little()
    wait_until(lambda: new_run_id(b.folder) > a.runs[-1])
    runner.run("patch", b.folder.path, "--no-browser")

    b.crawl()

    assert (len(b.runs), b.runs[1]) == (3, a.runs[-1])


def test_a_start_that_failed_on_its_seeds_does_not_block_the_next(machines):
    a, _ = machines
    assert "typo.txt" in a.crawl("--seeds", "typo.txt", code=2)
    assert "another folder" not in a.crawl()


def test_a_machine_without_seeds_follows_those_of_each_run(machines, runner, web, redis):
    a, b = machines
    runner.write(b.folder.config_file, f'frontier.redis = "{redis.url}"')
    a.crawl_a_little()
    b.crawl()
    a.crawl_a_little("--new", web.url(), web.url("/1"))

    b.crawl()

    assert b.runs == a.runs


def test_a_pause_from_before_a_stop_holds_nobody(machines, runner, web):
    a, b = machines
    crawl = a.begin()
    a.client.pause()
    a.client.stop()
    runner.finish(crawl)
    a.begin()

    b.start()

    wait_until(lambda: read_status(b.folder).tallies.seconds > 1)
    assert read_status(b.folder).state == "running"


def test_workers_that_start_paused_wait_though_the_run_was_stopped_in_a_pause(
    machines, runner, web
):
    a, _ = machines
    crawl = a.begin()
    a.client.pause()
    a.client.stop()
    runner.finish(crawl)
    web.is_slow, asked = False, len(web.hits)

    crawl = a.start("--paused", "--workers", 2)

    wait_until(lambda: read_status(a.folder).workers == 2)
    a.client.await_checkpoint()
    assert (read_status(a.folder).state, len(web.hits)) == ("paused", asked)
    a.client.unpause()
    assert "Finished" in runner.finish(crawl).output


def test_a_machine_that_is_restarted_keeps_to_a_pause(machines, runner):
    a, b = machines
    a.begin()
    crawl = b.start()
    wait_until(lambda: read_status(b.folder).tallies.seconds)
    b.client.pause()
    wait_until(lambda: read_status(a.folder).state == "paused")
    crawl.terminate()
    runner.finish(crawl)

    b.start()

    wait_until(lambda: read_status(b.folder).state == "paused")
    a.client.resume()
    wait_until(lambda: read_status(b.folder).state == "running")


def test_a_copy_of_a_folder_that_is_being_crawled_is_refused(machines, runner, web):
    a, b = machines
    crawl = a.begin()
    crawl.send_signal(signal.SIGSTOP)
    shutil.copytree(a.folder.path, b.folder.path, dirs_exist_ok=True)
    crawl.send_signal(signal.SIGCONT)
    web.is_slow = False
    runner.finish(crawl)

    assert "is a copy" in b.crawl(code=2)
    assert not list(b.folder.warcs.glob("*.warc.gz"))
    # As it says to do, if this is a backup and the folder that went on is lost.
    runner.run("recover", b.folder.path)
    b.crawl()


def test_an_original_that_this_folder_has_lost_is_not_taken_from_redis(machines, web):
    a, _ = machines
    web["/0"] = web[PATHS[-1]] = response("the same", content_type="text/plain")
    a.crawl("-slimits.urls=5")
    (warc,) = a.archive.warcs
    warc.unlink()

    a.crawl("--resume")

    assert "duplicate" not in a.archive.line(web.url(PATHS[-1])).annotations
