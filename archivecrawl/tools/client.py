"""Watches and controls a job through its folder, for both the console and the command line."""

import os
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from archivecrawl.common.errors import BadSettings, JobError
from archivecrawl.frontier.queue_view import queued_count
from archivecrawl.job.config.check import check
from archivecrawl.job.config.values import pattern as checked_pattern
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.seeds.line import as_written
from archivecrawl.job.seeds.reader import all_or_none, read_seeds
from archivecrawl.job.state import amendments
from archivecrawl.job.state.amendments import Amendment, Amendments
from archivecrawl.job.state.files import modified
from archivecrawl.job.state.runs import Run, all_runs, latest_run
from archivecrawl.job.state.status import JobStatus, read_status
from archivecrawl.tools.excluded_links import excluded_links
from archivecrawl.tools.launcher import CRAWL, PATCH, Launcher, WrongState, arguments_of, stamp
from archivecrawl.tools.limits import limit_in_the_way

#: The states of a crawl whose process exists, and can be sent amendments.
LIVE = ("running", "paused", "stalled")
#: The tables of job.toml that a run can change as it goes.
CHANGEABLE = ("politeness", "retry", "limits")

#: How long a command waits to see its effect. It takes effect even if that is later.
_WAIT_SECONDS = 30
#: A crawl has read an amendment, and made a checkpoint, within this long.
_HEARING_SECONDS = 1
_TAIL_BYTES = 100_000
_MAX_ERROR_LENGTH = 2000


class JobClient:
    """Reads one job's status, launches its crawl, and sends the crawl amendments."""

    def __init__(self, folder: JobFolder) -> None:
        self.folder = folder
        self.launcher = Launcher(folder)
        self._queued = folder.state / "queued"

    @classmethod
    def named(cls, job: str) -> Self:
        folder = JobFolder.named(job)
        folder.require()
        return cls(folder)

    def status(self) -> JobStatus:
        # Checked before and after the read, so that a launch or an exit meanwhile is not a crash.
        alive = self.launcher.is_alive()
        status = read_status(self.folder)
        launched = self.launcher.launched_at
        if status.state in LIVE and launched <= status.updated:
            return status
        if self.queued_at > max(status.updated, launched):
            status.set("pending", "queued", "Waiting for its turn.")
        elif launched > status.updated and (alive or self.launcher.is_alive()):
            status.set("pending", "starting", "Starting.")
        elif launched > status.updated and not launched < self._edited_at() <= time.time():
            reason = self._last_output() or "The crawl's process ended before it began."
            status.set("failed", "start_failed", reason)
            status.updated = launched
        elif status.state == "failed":
            if status.reason_code == "died" and status.run:
                status.queued = self._committed_queue(status)
            error = self._last_error(status)
            if error and status.reason not in error:
                status.reason += f"\nIts last error: {error}"
        elif status.state == "new" and (runs := all_runs(self.folder)):
            reason = f"Nothing in state/ says how its runs went. See {runs[-1].path}."
            status.set("new", "state_lost", reason)
        status.urls_per_second = status.bytes_per_second = status.connections = status.memory = 0
        return status

    @property
    def failed_to_start(self) -> bool:
        """Whether the last launch ended before its crawl began."""
        launched = self.launcher.launched_at
        return launched > read_status(self.folder).updated and not self.launcher.is_alive()

    def settled(self) -> JobStatus:
        """The status, once a crawl that is starting has started or failed to."""
        return self._wait(lambda status: status.reason_code != "starting")

    @property
    def queued_at(self) -> float:
        return modified(self._queued)

    def enqueue(self) -> JobStatus:
        """Leaves the job for a console to start when there is room."""
        if self._idle_status().state != "pending":
            self.folder.state.mkdir(exist_ok=True)
            stamp(self._queued)
        return self.status()

    def start(self, *, new: bool = False, paused: bool = False) -> JobStatus:
        """Carries on with an unfinished run, or begins one."""
        self.launch(new=new, paused=paused)
        return self.settled()

    def launch(self, *, new: bool = False, paused: bool = False) -> None:
        """As `start`, without waiting to see what comes of it."""
        self._idle_status()
        run = latest_run(self.folder)
        # Only when asked: in Redis, `--new` abandons a run that this folder may know nothing of.
        if new:
            self._launch(["--new"], paused=paused)
        else:
            self._launch(arguments_of(run) if run and not run.is_finished else [], paused=paused)

    def resume(self, *, paused: bool = False) -> JobStatus:
        """Goes on with the latest run, whether it was paused, stopped, killed or hit a limit.

        If there is nothing to go on with, and the last launch failed, that is tried again.
        With `paused`, a crawl that has to be started fetches nothing until the next `resume`.
        """
        if self.settled().state in LIVE:
            return self.unpause()
        status = read_status(self.folder)
        if status.run:
            self._require_own_spider("Start it with `scrapy crawl`.")
        # Other machines may have finished a shared run, and a plain start would begin the next.
        is_open_to_resume = status.run and (self.run.is_finished or self.run.is_shared)
        if is_open_to_resume and self.has_more(status):
            if obstacle := limit_in_the_way(self.run, status):
                raise WrongState(obstacle, code="at_limit")
            self._launch(["--resume", *arguments_of(self.run)], paused=paused)
        elif status.state != "finished":
            self.launch(paused=paused)
        elif self.failed_to_start:
            self._launch(*self.launcher.last_launch(), paused=paused)
        else:
            raise WrongState(
                f"{self.folder.name} has finished, and has nothing left to fetch.",
                code="nothing_left",
            )
        return self.settled()

    def patch(self, *, only_qa: bool = False) -> JobStatus:
        """Begins a run that repairs the latest, or only its pages that QA opened."""
        if self._idle_status().state == "new" or not self.run.is_finished:
            raise WrongState(f"{self.folder.name} has no finished run to patch.")
        self._launch(["--qa"] * only_qa, PATCH)
        return self.settled()

    def pause(self) -> JobStatus:
        self._require_live()
        self._amend(amendments.Pause())
        return self._wait(lambda status: status.state != "running")

    def unpause(self) -> JobStatus:
        self._require_live()
        self._amend(amendments.Resume())
        # A pause for want of disk space is not the operator's to end.
        return self._wait(lambda status: status.reason_code != "paused_by_operator")

    def stop(self) -> JobStatus:
        """Ends the crawl, to be resumed at will; or takes the job out of the queue."""
        if self.status().reason_code == "queued":
            self._queued.unlink(missing_ok=True)
            return self.status()
        self._require_live()
        self._amend(amendments.Stop())
        return self._wait(lambda _: not self.launcher.is_alive())

    def add(self, lines: Iterable[str], source: str = "seeds") -> int:
        """Adds seeds to the latest run: all of them or, if any is bad, none."""
        written = map(as_written, lines)
        seeds = all_or_none(lambda complain: read_seeds(written, source, complain))
        self.add_read(seeds, source)
        return len(seeds)

    def add_read(self, seeds: list[str], source: str) -> None:
        """Adds seeds as `read_seeds` has returned them."""
        if not seeds:
            raise JobError(f"{source}: give at least one seed URL.", code="bad_seeds")
        self._require_own_spider("It takes no seeds.")
        self._amend(amendments.Add.of(seeds))

    def exclude(self, pattern: str) -> None:
        self._amend(amendments.Exclude(checked_exclusion(pattern)))

    def unexclude(self, pattern: str) -> tuple[int, int]:
        """Ends an exclusion. Counts the links that it queues again, and the seeds it cannot."""
        if pattern not in amendments.exclusions(self.run):
            raise WrongState(f"This run does not exclude {pattern[:200]}")
        self._amend(amendments.Unexclude(pattern))
        # The crawl must have heard of it, and have logged the last link that it kept out.
        self.await_checkpoint()
        found = excluded_links(self.run, pattern)
        if links := [link for link in found if link[1]]:
            self.queue_links(links)
        return len(links), len(found) - len(links)

    def queue_links(self, links: list[tuple[str, str, str, str]]) -> None:
        """Queues those not yet seen, each with its URL, hops, referrer and seed."""
        self._amend(amendments.Requeue(links))

    def await_checkpoint(self) -> None:
        """Gives a live crawl the time to read its amendments, and to commit what it has done."""
        heard = time.time() + _HEARING_SECONDS
        self._wait(lambda status: status.state not in LIVE or status.updated > heard)

    def hold(self, host: str) -> None:
        self._amend(amendments.Hold(host))

    def release(self, host: str) -> None:
        self._amend(amendments.Release(host))

    def leave(self, host: str, shape: str) -> None:
        self._amend(amendments.Leave(host, shape))

    def bring_back(self, host: str, shape: str) -> None:
        self._amend(amendments.BringBack(host, shape))

    def change(self, tables: Mapping[str, Any]) -> None:
        settings, problems = check(tables)
        errors = [f"{problem.key}: {problem.cause}" for problem in problems]
        errors += [f"{name}: cannot change in a run" for name in settings if name not in CHANGEABLE]
        if errors:
            raise BadSettings("\n".join(errors))
        self._amend(amendments.Change(settings))

    @property
    def run(self) -> Run:
        run = latest_run(self.folder)
        if run is None:
            raise WrongState(f"{self.folder.name} has not been crawled yet.", code="not_crawled")
        return run

    def has_more(self, status: JobStatus) -> bool:
        """Whether a run that has ended would fetch anything if it were reopened."""
        return bool(status.queued) or any(
            isinstance(made, amendments.MoreUrls) and made.at.timestamp() > status.updated
            for made in Amendments(Run(self.folder, status.run)).read_new()
        )

    def reports_outdated_at(self, max_age: float) -> float:
        """When the crawl ended, or `max_age` seconds ago if it runs: older reports are outdated."""
        status = self.status()
        return time.time() - max_age if status.state in LIVE else status.updated

    def wait_if_ending(self) -> None:
        """Waits for a crawl that has written its last status to release the job's lock."""
        self._wait(lambda status: status.state in LIVE or not self.launcher.is_alive())

    def _amend(self, amendment: Amendment) -> None:
        self.settled()  # until then, the latest run may not be the one that is meant
        Amendments(self.run).append(amendment)

    def _launch(
        self, arguments: list[str], command: Sequence[str] = CRAWL, *, paused: bool = False
    ) -> None:
        self.wait_if_ending()
        self.launcher.launch(arguments + ["--paused"] * paused, command)
        self._queued.unlink(missing_ok=True)

    def _idle_status(self) -> JobStatus:
        status = self.status()
        if is_busy(status):
            raise WrongState(f"{self.folder.name} is already running.", code="already_running")
        return status

    def _require_own_spider(self, advice: str) -> None:
        if not self.run.path.exists():
            raise WrongState(f"{self.run.path} is gone. Crawl the job to begin again.")
        if not (self.run.is_shared or any(self.run.seeds())):
            raise WrongState(f"{self.folder.name} is crawled by a project's own spider. {advice}")

    def _require_live(self) -> None:
        if (state := self.settled().state) not in LIVE:
            raise WrongState(
                f"{self.folder.name} is not running: its state is {state}.", code="not_running"
            )

    def _wait(self, condition: Callable[[JobStatus], bool]) -> JobStatus:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not condition(self.status()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return self.status()

    def _edited_at(self) -> float:
        """When the operator last changed the job, which outdates the error of a failed start."""
        return max(map(modified, (self.folder.config_file, self.folder.seeds_file)))

    def _committed_queue(self, status: JobStatus) -> int:
        with suppress(JobError):
            if (count := queued_count(Run(self.folder, status.run))) is not None:
                return count
        return status.queued

    def _last_error(self, status: JobStatus) -> str:
        logs = Run(self.folder, status.run).log_files("errors") if status.run else []
        # Entries begin with their year, and their later lines are indented.
        logged = _last_entry(max(logs, key=modified), r"\d{4}-") if logs else ""
        is_its_output = modified(self.launcher.output) > status.started
        return logged or (self._last_output() if is_its_output else "")

    def _last_output(self) -> str:
        opening = "Error: |Traceback |Fatal |.*No module named"
        return _last_entry(self.launcher.output, opening).removeprefix("Error: ")


def is_busy(status: JobStatus) -> bool:
    """Whether the job has a crawl's process, if only one that is starting."""
    return status.state in LIVE or status.reason_code == "starting"


def job_folders(directory: Path) -> list[JobFolder]:
    """The jobs in a folder, by name. A link that leads out of it is not one."""
    paths = (path for path in sorted(directory.glob("[!.]*/")) if not path.is_symlink())
    return [
        JobFolder(path) for path in paths if os.access(path, os.X_OK) and JobFolder(path).exists()
    ]


def described(name: str, status: JobStatus) -> dict[str, Any]:
    """A job's status as plain values, for JSON."""
    return {"name": name, **msgspec.to_builtins(status)}


def checked_exclusion(pattern: str) -> str:
    if not pattern.strip():
        raise JobError("Give a pattern: an empty one would exclude every URL.")
    try:
        return str(checked_pattern(pattern))
    except ValueError as error:
        raise JobError(str(error)) from None


def _last_entry(path: Path, opening: str) -> str:
    """A log's end, from the last line that begins with a match for `opening`."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = file.read().decode(errors="replace")
    starts = [match.start() for match in re.finditer(f"^(?:{opening})", text, re.MULTILINE)]
    entry = text[starts[-1] :].strip() if starts else ""
    half = _MAX_ERROR_LENGTH // 2
    return entry if len(entry) <= _MAX_ERROR_LENGTH else f"{entry[:half]}\n…\n{entry[-half:]}"
