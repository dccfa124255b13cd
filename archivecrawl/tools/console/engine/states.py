"""A job's state in Heritrix's terms, from its status and from when it was built or torn down."""

import time
from pathlib import Path

import msgspec

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.client import LIVE
from archivecrawl.tools.console.engine.cxml_file import is_profile

_AT_LIMIT = {
    "time_limit": "FINISHED_TIME_LIMIT",
    "byte_limit": "FINISHED_DATA_LIMIT",
    "url_limit": "FINISHED_DOCUMENT_LIMIT",
    "url_or_byte_limit": "FINISHED_DOCUMENT_LIMIT",
}
_EXIT_STATUSES = {"finished": "FINISHED", "stopped": "ABORTED", "failed": "FINISHED_ABNORMAL"}


class _Build(msgspec.Struct):
    """The last build or teardown. Heritrix holds this in memory, and here it outlasts a restart."""

    is_built: bool = False
    at: float = 0


class JobState:
    """Unbuilt, ready, active or finished. A crawl counts however it was started."""

    def __init__(self, folder: JobFolder, status: JobStatus) -> None:
        self.folder, self.status = folder, status
        try:
            build = msgspec.json.decode(_build_file(folder).read_bytes(), type=_Build)
        except (OSError, msgspec.DecodeError):
            build = _Build()
        self.is_built = build.is_built
        self.is_active = status.state in (*LIVE, "pending")
        self.is_finished = status.state in _EXIT_STATUSES and status.started > build.at
        #: Whether the status is of a crawl that has not been torn down.
        self.has_crawl = self.is_finished or status.state in LIVE
        self.has_context = self.is_built or self.is_active or self.is_finished
        # A crawl that was started in another way needs no teardown before the next launch.
        self.is_launchable = not (self.is_active or (self.is_finished and self.is_built))

    @property
    def controller(self) -> str:
        """The state of Heritrix's CrawlController. Empty for a job that is not built."""
        if self.status.state == "pending":
            return "PREPARING"
        if self.status.state == "paused":
            return "PAUSING" if self.status.connections else "PAUSED"
        if self.is_active:
            return "RUNNING"
        return "FINISHED" if self.is_finished else "NASCENT" if self.is_built else ""

    @property
    def exit_status(self) -> str:
        if not self.is_finished:
            return ""
        return _AT_LIMIT.get(self.status.reason_code) or _EXIT_STATUSES[self.status.state]

    @property
    def description(self) -> str:
        if self.is_active:
            return f"Active: {self.controller}"
        if self.is_finished:
            return f"Finished: {self.exit_status}"
        return "Ready" if self.is_built else "Unbuilt"

    @property
    def actions(self) -> list[str]:
        possible = {
            "build": not (self.is_built or self.is_active),
            "launch": self.is_launchable and not is_profile(self.folder),
            "pause": self.controller == "RUNNING",
            "unpause": self.status.state == "paused",
            "checkpoint": self.status.state in LIVE,
            "terminate": self.is_active,
            "teardown": self.has_context,
        }
        return [action for action, is_possible in possible.items() if is_possible]


def set_built(folder: JobFolder, *, is_built: bool) -> None:
    with atomic_write(_build_file(folder)) as file:
        file.write(msgspec.json.encode(_Build(is_built, time.time())))


def _build_file(folder: JobFolder) -> Path:
    return folder.state / "built.json"
