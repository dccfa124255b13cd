"""Heritrix's actions on a job, from build to teardown, in terms of the `JobClient`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import load_job
from archivecrawl.job.state.lock import is_locked
from archivecrawl.job.state.runs import Run, latest_run
from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.client import LIVE, JobClient
from archivecrawl.tools.console.engine import action_directory, cxml_file
from archivecrawl.tools.console.engine.job_log import JobLog
from archivecrawl.tools.console.engine.states import JobState, set_built
from archivecrawl.tools.console.jobs import Jobs, NoSuchThing, edit_lock_file, editing
from archivecrawl.tools.cxml.record import read_record
from archivecrawl.tools.launcher import WrongState

logger = logging.getLogger(__name__)


class JobActions:
    """One job's actions. As in Heritrix, one whose aim is already met does nothing."""

    def __init__(self, jobs: Jobs, job: JobClient) -> None:
        self._jobs, self._job, self._folder = jobs, job, job.folder
        self._log = JobLog(job.folder)

    def perform(self, action: str, checkpoint: str = "") -> None:
        """Returns once the action has taken effect. A refusal is also written to job.log."""
        actions: dict[str, Callable[[], None]] = {
            "build": self._build,
            "launch": partial(self._launch, checkpoint),
            "unpause": partial(self._if_active, self._job.unpause),
            "pause": partial(self._if_active, self._job.pause),
            "checkpoint": self._checkpoint,
            "terminate": partial(self._if_active, self._job.stop),
            "teardown": self._teardown,
            "delete": self._delete,
        }
        if action not in actions:
            raise JobError(f"action: expected one of {', '.join(actions)}, not {action[:50]!r}.")
        with editing(self._folder):
            try:
                actions[action]()
            except JobError as error:
                self._log.write("SEVERE", str(error))
                raise
            if action != "delete":
                _log_state(self._job)

    def _build(self) -> None:
        """Reads the files again until the launch, so that none that was sent since is missed."""
        if not (state := self._state()).is_launchable:
            return
        with self._unbuilt_on_error():
            for warning in cxml_file.import_if_changed(self._folder):
                self._log.write("WARNING", warning)
            load_job(self._folder.path).require_translated()
        if not state.is_built:
            set_built(self._folder, is_built=True)
            self._log.write("INFO", "Job instantiated")

    def _launch(self, checkpoint: str) -> None:
        name, state = self._folder.name, self._state()
        if cxml_file.is_profile(self._folder):
            raise WrongState(f"{name} is a profile. Copy it to a job, and launch that.")
        if state.is_active:
            raise WrongState(f"{name} is already running.", code="already_running")
        if not state.is_launchable:
            raise WrongState(f"{name} has finished. Tear it down before it is launched again.")
        run = latest_run(self._folder)
        if checkpoint not in ("", "latest", *checkpoint_names(run)):
            raise NoSuchThing(f"{name} has no checkpoint {checkpoint[:50]!r}. Give `latest`.")
        self._build()
        paused = read_record(self._folder).pauses_at_start
        with self._unbuilt_on_error():
            if checkpoint and checkpoint_names(run):
                status = self._job.resume(paused=paused)
            else:
                status = self._job.start(new=bool(run and not run.is_finished), paused=paused)
            if status.reason_code == "start_failed":
                raise JobError(status.reason, code="cannot_start")
        self._log.write("INFO", "Job launched")
        if self._state().is_active:
            action_directory.take_files(self._job, at_once=True)

    def _checkpoint(self) -> None:
        self._if_active(self._job.await_checkpoint)
        for name in checkpoint_names(latest_run(self._folder)):
            self._log.write("INFO", f"CHECKPOINTED {name}")

    def _teardown(self) -> None:
        if (state := self._state()).is_active:
            self._if_active(self._job.stop)
        if state.has_context:
            _log_state(self._job)
            set_built(self._folder, is_built=False)
            self._log.write("INFO", "Job instance discarded")

    def _delete(self) -> None:
        if self._state().is_built:
            raise WrongState(f"{self._folder.name} is built. Tear it down before it is deleted.")
        self._jobs.delete(self._job)

    def _if_active(self, action: Callable[[], object]) -> None:
        """Does nothing to a crawl that has finished, as it may have at any moment."""
        try:
            if self._state().is_active:
                action()
            elif not self._state().is_finished:
                raise WrongState(f"{self._folder.name} has not been launched.", code="not_running")
        except WrongState:
            if not self._state().is_finished:
                raise

    @contextmanager
    def _unbuilt_on_error(self) -> Iterator[None]:
        try:
            yield
        except JobError:
            set_built(self._folder, is_built=False)
            raise

    def _state(self) -> JobState:
        return JobState(self._folder, self._job.status())


def checkpoint_names(run: Run | None) -> list[str]:
    """A run that can be resumed has one checkpoint, its last, which is named after the run."""
    return [f"cp00001-{run.id}"] if run and run.has_queue else []


def look_after(job: JobClient, status: JobStatus) -> None:
    """Call regularly. Takes the files in the action directory, and logs a change of state."""
    folder = job.folder
    try:
        if status.state in LIVE:
            action_directory.take_files(job)
        has_news = JobLog(folder).path.exists() and _unlogged(JobState(folder, status))
        # An action that is under way logs the state itself, and may take long.
        if has_news and not is_locked(edit_lock_file(folder)):
            with editing(folder):
                _log_state(job)
    except (JobError, OSError) as error:
        logger.error("%s: %s", folder.name, error)


def _log_state(job: JobClient) -> None:
    if message := _unlogged(JobState(job.folder, job.status())):
        JobLog(job.folder).write("INFO", message)


def _unlogged(state: JobState) -> str:
    """The message for a crawl's state, unless job.log has it already."""
    message = f"{state.controller} {state.status.run}"
    return message if state.has_crawl and message != JobLog(state.folder).last_state() else ""
