"""The folders of workers that met in Redis, copied over each other."""

import json
import shutil
import subprocess
import sys

from archivecrawl.frontier.queue_view import host_queues
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import latest_run
from archivecrawl.job.state.status import read_status
from archivecrawl.tools.client import JobClient
from tests.support.archive import Archive
from tests.support.commands import run
from tests.support.crawling import TEST_PROFILE, wait_until
from tests.support.needs import program
from tests.support.redis import RedisServer
from tests.support.sites import DEDUP, assert_revisits_resolve, text
from tests.support.web import page

HOSTS = [f"h{n}.test" for n in range(6)]


def machine(runner, redis, web, name, delay=0.1):
    """Its own copy of the job's folder."""
    seeds = json.dumps([web.url(host=host) for host in HOSTS])
    runner.write(f"{name}/profiles/default.toml", TEST_PROFILE)
    runner.write(
        f"{name}/job/job.toml",
        f"seeds = {seeds}\n{DEDUP}\npoliteness.min_delay = {delay}\n"
        f'frontier = {{ redis = "{redis.url}", lease = 3 }}',
    )
    return JobFolder(runner.path / name / "job")


def start(runner, folder):
    return runner.spawn(sys.executable, "-m", "archivecrawl", "crawl", "--job", folder.path)


def test_they_make_one_job_though_a_worker_was_killed_and_never_came_back(runner, web):
    web["/"] = page(embeds=[f"/{n}" for n in range(60)])
    web.default = lambda hit: text(f"one of ten: {hit.path[-1]}")
    # Workers that keep pace may each store those ten. These come again only seconds later.
    for number, host in enumerate(HOSTS):
        web[host, "/0"] = web[f"/5{number}"] = text(f"first on {host}")
    with RedisServer(runner.path / "redis") as redis:
        folders = [machine(runner, redis, web, name) for name in "abc"]
        *steady, killed = [start(runner, folder) for folder in folders]
        wait_until(lambda: all(read_status(folder).tallies.done > 2 for folder in folders))
        wait_until(lambda: any(host_queues(latest_run(folders[-1]))))
        killed.kill()
        for worker in steady:
            runner.finish(worker)
    for folder in folders:
        shutil.copytree(folder.path, runner.job, dirs_exist_ok=True)

    code, output = run("verify", runner.job)
    assert (code, "a crash left it open" in output, "manifest" in output) == (1, True, False)
    assert "manifest" not in run("recover", runner.job)[1]

    code, output = run("verify", runner.job)
    assert (code, "not checked" in output) == (0, False), output
    check = [program("sha256sum"), "-c", *runner.job.glob("manifest-sha256*.txt")]
    assert subprocess.check_output(check, cwd=runner.job).count(b": OK\n") == 3
    assert_revisits_resolve(runner.archive)
    assert any(b"originalFile" in record.block for record in runner.archive.records("metadata"))
    assert "Warning" not in run("package", runner.job, "-o", runner.path / "all.wacz")[1]
    report = json.loads(run("report", runner.job, "--json")[1])
    assert (report["state"], report["missing_embeds"]) == ("finished", [])
    assert not any(host_queues(latest_run(JobFolder(runner.job))))

    runner.crawl("--new", "-s", "frontier.redis=", "-s", "limits.urls=1")
    earlier = json.loads(run("report", runner.job, "--json", "--run", report["run"])[1])
    assert (earlier["state"], earlier["totals"]) == ("finished", report["totals"])
    shrunk = json.loads(run("report", runner.job, "--json")[1])["shrunk"][0]
    assert shrunk["before"] == report["totals"]["ok"]


def test_a_start_from_a_new_folder_carries_on_with_the_run_in_redis(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(500)))
    with RedisServer(runner.path / "redis") as redis:
        first, second = (JobClient(machine(runner, redis, web, name)) for name in "ab")
        worker = start(runner, first.folder)
        wait_until(lambda: web.paths().count("/1") == len(HOSTS))
        stopped = first.stop()
        runner.finish(worker)

        started = second.start()
        second.stop()

    assert started.run == stopped.run
    Archive(second.folder.path).assert_whole()
