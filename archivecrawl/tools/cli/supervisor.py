"""`--workers N`: starts the processes, restarts any that is killed, and prints one summary."""

import json
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import click

from archivecrawl.common.errors import JobError
from archivecrawl.fetch.check import check_fetch
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job, load_job
from archivecrawl.job.state.launch import seeds_to_run
from archivecrawl.job.state.layout import MAIN, local_workers
from archivecrawl.job.state.runs import Run, latest_run
from archivecrawl.job.state.status import read_status
from archivecrawl.job.state.worker_slot import ASSIGNMENT, SUPERVISED, launch
from archivecrawl.postprocess.summary import summary
from archivecrawl.tools.cli.progress import Progress

#: The exit codes of a worker, which prints nothing of how it ended.
FINISHED, FAILED, BAD_JOB, STOPPED = range(4)
_NOT_BEGUN = 4

_MAX_RESTARTS = 10


def supervise(settings: dict[str, Any], count: int) -> None:
    # Imported late, so that a worker can import this module before it imports Scrapy.
    from archivecrawl.postprocess.notices.refusal import announce_refusal
    from archivecrawl.postprocess.notices.run_end import announce_end

    began = time.time()
    try:
        job = _load(settings)
        codes = _run_workers(job, settings, count)
    except (JobError, OSError) as error:
        announce_refusal(partial(_load, settings), settings, str(error))
        raise
    status = read_status(job.folder)
    if status.updated >= began:
        if failure := announce_end(job, status):
            click.echo(f"Warning: {failure}", err=True)
    elif BAD_JOB in codes:
        announce_refusal(lambda: job, settings, "Its workers refused it. Their output says why.")
    if BAD_JOB in codes:
        sys.exit(BAD_JOB)
    if set(codes) == {_NOT_BEGUN}:
        click.echo("Stopped before it began.")
        sys.exit(FINISHED)
    click.echo(summary(job.folder, status))
    sys.exit(FINISHED if set(codes) <= {FINISHED, STOPPED, _NOT_BEGUN} else FAILED)


def _load(settings: dict[str, Any]) -> Job:
    seeds_file = settings.get("ARCHIVE_SEEDS_FILE")
    return load_job(
        settings.get("ARCHIVE_JOB"),
        command_line={name: settings[name] for name in settings if name.startswith("ARCHIVE_")},
        seeds_file=Path(seeds_file) if seeds_file else None,
    )


def _run_workers(job: Job, settings: dict[str, Any], count: int) -> list[int]:
    """Returns their exit codes."""
    from archivecrawl.crawl.install.archive_spider import try_wiring

    settings = settings | {"ARCHIVE_JOB": str(job.folder.path.absolute()), SUPERVISED: True}
    if job.config.frontier.use:
        raise JobError("--workers needs the built-in frontier, and frontier.use replaces it.")
    # Find what the workers would refuse, before `--new` abandons a run for nothing.
    job.require_translated()
    check_fetch(job)
    try_wiring(job, settings)
    if job.config.frontier.uses_redis:
        return _WorkerProcesses([settings] * count, ()).run(job)
    bad_seeds: list[str] = []
    seeds = seeds_to_run(job, bad_seeds.append)
    lock, _ = launch(job, settings.get("ARCHIVE_RUN", ""), seeds)
    names = local_workers(count)
    assignments = [
        {
            "name": name,
            "launched": time.time(),
            "peer_names": [other for other in names if other != name],
            "bad_seeds": bad_seeds if name == MAIN else [],
        }
        for name in names
    ]
    # The workers hold the lock too, so that it lasts for as long as any of them does.
    with lock:
        each = [settings | {ASSIGNMENT: assignment} for assignment in assignments]
        return _WorkerProcesses(each, (lock.fileno(),)).run(job)


class _WorkerProcesses:
    """Each worker reads its settings from stdin, and stops when stdin closes or its parent dies."""

    def __init__(self, settings: list[dict[str, Any]], descriptors: tuple[int, ...]) -> None:
        self._settings = settings
        self._descriptors = descriptors
        self._processes: list[subprocess.Popen[bytes]] = []
        self._restarts = 0
        #: The latest run at launch. Once a newer run exists, a restarted worker must resume it.
        self._earlier_run: Run | None = None
        self._stopping = False

    def run(self, job: Job) -> list[int]:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        self._earlier_run = latest_run(job.folder)
        self._processes = [self._start(settings) for settings in self._settings]
        progress = Progress()
        progress.start(job.folder)
        try:
            while self._poll(job.folder):
                time.sleep(0.02)
        finally:
            progress.stop()
        codes = [process.returncode for process in self._processes]
        # A service manager signals every worker, and one that is starting has no handler yet.
        return [_NOT_BEGUN if self._stopping and c == -signal.SIGTERM else c for c in codes]

    def _start(self, settings: dict[str, Any]) -> subprocess.Popen[bytes]:
        # -P keeps a file in the current folder from standing in for a module.
        command = [sys.executable, "-P", "-m", "archivecrawl.tools.cli.worker"]
        # The worker inherits the mask, so that a Ctrl-C reaches it only by way of this process.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=self._descriptors)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        assert process.stdin
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        process.stdin.flush()
        return process

    def _poll(self, folder: JobFolder) -> bool:
        """Returns whether any worker is still running."""
        for index, process in enumerate(self._processes):
            code = process.poll()
            if self._stopping:
                assert process.stdin
                process.stdin.close()
            elif code is not None and code < 0 and self._restarts < _MAX_RESTARTS:
                self._restarts += 1
                click.echo(
                    f"Warning: a worker was killed by signal {-code}. Restarting it.", err=True
                )
                settings = self._settings[index]
                if settings.get("ARCHIVE_RUN") == "new" and latest_run(folder) != self._earlier_run:
                    settings = settings | {"ARCHIVE_RUN": "resume"}
                self._processes[index] = self._start(settings)
            elif code not in (None, FINISHED):
                self._stopping = True
        return any(process.returncode is None for process in self._processes)

    def _stop(self, *details: object) -> None:
        self._stopping = True
