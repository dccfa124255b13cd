"""Runs real crawls, each in a process of its own, as users do."""

import os
import sys
import time

from archivecrawl.frontier.politeness.turns_file import FOLDER_VARIABLE
from tests.support.archive import Archive
from tests.support.forked import ROOT, popen_by, servers

#: Tests are quick, and store every copy of their look-alike pages, unless they ask otherwise.
#: They guess no sitemap, so that a test's requests are those that its pages lead to.
#: Every `.test` name is this machine and the name server is a closed port on it, so that no name
#: leads any further.
TEST_PROFILE = """
[politeness]
min_delay = 0
delay_factor = 0

[scope]
guess_sitemap = false

[retry]
delay = 0.05

[dedup]
enabled = false

[fetch]
timeout = 10
resolve = { "*.test" = "127.0.0.1" }
nameservers = ["127.0.0.1#9"]
"""


def wait_until(condition, seconds=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


class Result(Archive):
    def __init__(self, path, code, output):
        super().__init__(path)
        self.code = code
        self.output = output


class CrawlRunner:
    """A folder to run commands in. Unless told otherwise they concern the job `jobs/job`."""

    def __init__(self, path):
        self.path = path
        self.job = path / "jobs" / "job"
        self.archive = Archive(self.job)
        self.env = os.environ | {"PYTHONPATH": str(ROOT), FOLDER_VARIABLE: str(path / ".turns")}
        self._outputs = {}
        self.write("jobs/profiles/default.toml", TEST_PROFILE)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def spawn(self, *command, **options):
        output = self.path / f"output-{len(self._outputs)}.txt"
        command = [str(part) for part in command]
        popen = popen_by(servers()[len(self._outputs) % 2])
        with output.open("w") as file:
            usual = {"cwd": self.path, "env": self.env, "stdout": file, "stderr": file}
            process = popen(command, **usual | options)
        self._outputs[process] = output
        return process

    def finish(self, process, code=0, seconds=180, traceback=False):
        """Waits for a process, and checks how it ended unless `code` is None."""
        process.wait(seconds)
        output = self._outputs[process].read_text()
        assert code is None or process.returncode == code, output
        assert traceback or "Traceback" not in output, output
        return Result(self.job, process.returncode, output)

    def run(self, *arguments, **expected):
        """Any `archivecrawl` command."""
        return self.finish(self.spawn(sys.executable, "-m", "archivecrawl", *arguments), **expected)

    def start(self, *arguments, toml=None):
        if toml is not None:
            self.write("jobs/job/job.toml", toml)
        return self.spawn(sys.executable, "-m", "archivecrawl", "crawl", "--job", "job", *arguments)

    def crawl(self, *arguments, toml=None, **expected):
        return self.finish(self.start(*arguments, toml=toml), **expected)

    def scrapy(self, *arguments, **expected):
        """A `scrapy` command, as if in the checkout."""
        self.write("scrapy.cfg", (ROOT / "scrapy.cfg").read_text())
        return self.finish(self.spawn(sys.executable, "-m", "scrapy", *arguments), **expected)

    def close(self):
        for process in self._outputs:
            process.kill()
            process.wait()
