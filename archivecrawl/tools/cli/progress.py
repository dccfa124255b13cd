"""Shows how a crawl is doing, from its status file."""

import sys
from threading import Event, Thread

from archivecrawl.common.units import duration, size
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import JobStatus, read_status

_REDRAW_SECONDS = 0.25
#: Where there is no terminal to redraw, a line is added this often.
_LOG_SECONDS = 10


def progress_line(status: JobStatus) -> str:
    tallies = status.tallies
    parts = [
        f"{tallies.done:,} done",
        f"{status.queued:,} queued",
        f"{status.urls_per_second:,.1f} URLs/s",
        size(tallies.bytes_received),
        f"{tallies.failed:,} errors",
        "paused" if status.state == "paused" else duration(tallies.seconds),
    ]
    return "  ·  ".join(parts)


def _with_reason(status: JobStatus) -> str:
    """A running crawl's reason says what it is waiting for."""
    line = progress_line(status)
    return f"{line}\n{status.reason}" if status.reason and status.state == "running" else line


class Progress:
    """Shows a crawl's progress on standard error, from a thread."""

    def __init__(self) -> None:
        self._over = Event()
        self._thread: Thread | None = None

    def start(self, folder: JobFolder) -> None:
        print(f"Archiving into {folder.path}. Ctrl-C stops.", file=sys.stderr)
        show = self._redraw if sys.stderr.isatty() else self._log
        self._thread = Thread(target=show, args=(folder,), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._over.set()
        if self._thread:
            self._thread.join()

    def _redraw(self, folder: JobFolder) -> None:
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True, highlight=False).status("Starting") as display:
            while not self._over.wait(_REDRAW_SECONDS):
                display.update(Text(_with_reason(read_status(folder))))

    def _log(self, folder: JobFolder) -> None:
        while not self._over.wait(_LOG_SECONDS):
            print(_with_reason(read_status(folder)), file=sys.stderr)
