"""Many hosts at once: when some of them drip, and when the process may open few files."""

import resource
import sys
import threading
import time

from tests.support.crawling import wait_until
from tests.support.web import page, response


def crawl_with_few_files(runner, files, seeds, toml=""):
    runner.write("jobs/job/seeds.txt", "\n".join(seeds))
    runner.write("jobs/job/job.toml", toml)
    command = (sys.executable, "-m", "archivecrawl", "crawl", "--job", "job")
    return runner.spawn(
        *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    )


def test_hosts_that_drip_hold_up_no_others_and_are_not_cut(runner, web):
    healthy = [f"well{n}.test" for n in range(20)]
    dripping = [f"drip{n}.test" for n in range(110)]
    sent, enough = response("x" * 2000, headers=["X-Padding: " + "x" * 2000]), threading.Event()

    def drip(hit):
        position = 20 if hit.host.endswith("0.test") else len(sent) - 2000
        hit.send(sent[:position])
        while not enough.wait(0.5):
            hit.send(sent[position : position + 1])
            position += 1
        return sent[position:]

    web["/"] = page("/last")
    web.routes |= {(host, "/"): drip for host in dripping}
    crawl = crawl_with_few_files(runner, 1024, [web.url(host=host) for host in dripping + healthy])
    try:
        wait_until(lambda: web.paths().count("/last") == len(healthy), 40)
    finally:
        enough.set()

    blocks = [record.block for record in runner.finish(crawl).captures()]
    assert blocks.count(sent) == len(dripping)


def test_with_no_file_to_spare_the_slowest_drip_makes_way(runner, web):
    def drip(hit):
        hit.send(b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n")
        while True:
            hit.send(b"x")
            time.sleep(0.1)

    web["/"] = drip
    web["well.test", "/"] = page("/last")
    seeds = [web.url(host=f"{name}.test") for name in [*range(4), "well"]]
    crawl_with_few_files(runner, 76, seeds, "fetch.timeout = 1")
    wait_until(lambda: "/last" in web.paths(), 40)


def test_a_low_limit_on_open_files_means_fewer_connections(runner, web):
    web["/"] = page()
    seeds = [web.url(host=f"h{n}.test") for n in range(500)]

    result = runner.finish(crawl_with_few_files(runner, 256, seeds))

    outcomes = {line.url: (line.status, line.annotations) for line in result.log()}
    assert {outcomes[seed] for seed in seeds} == {(200, "-")}
    assert "ulimit -n" in result.output
