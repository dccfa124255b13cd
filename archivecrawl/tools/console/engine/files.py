"""A job's files, at the paths that they have in Heritrix's job folder.

A path in a request to read only chooses among the entries of a folder, a name at a time.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.captures import run_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.job.new import output_patterns
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.job.text import decode
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.postprocess.reports.saved import reports_folder
from archivecrawl.runtime.secrets.sites import fetch_tables
from archivecrawl.tools.client import LIVE, JobClient
from archivecrawl.tools.console.documents import write_bytes
from archivecrawl.tools.console.engine import action_directory
from archivecrawl.tools.console.job_config import save_config
from archivecrawl.tools.console.jobs import Jobs, NoSuchThing, editing, files_in
from archivecrawl.tools.takedown.copies import files_with_withheld

#: A file is the list of its parts, as each worker writes its own part of a log. A folder is a
#: function that gives its entries, by name.
Entry = list[Path] | Callable[[], dict[str, "Entry"]]

LATEST = "latest"
#: The outputs that are shown at the top of the job's folder.
_SHOWN_OUTPUTS = ("job.log", "action*", "manifest-sha256*.txt")
#: Our logs, by Heritrix's names for them.
_LOGS = {"crawl": "crawl", "alerts": "alerts", "scope": "scope", "runtime-errors": "errors"}
_PROGRESS_LOG = "progress-statistics.log"
#: Names that a PUT may not begin with, besides the outputs: the launches, and the audit logs.
_NOT_WRITABLE = (LATEST, "[0-9]" * 14, "*.jsonl")
_WRITABLE_NAME = re.compile(r"[^./\\\0-\x1f][^/\\\0-\x1f]{0,199}")
#: The middle of a line in Netscape's format: two flags, with the cookie's path between them.
_COOKIE = re.compile(rb"(?i)[ \t](?:true|false)[ \t]++/\S*+[ \t]++(?:true|false)[ \t]")
_COOKIE_HEAD_BYTES = 16_384
#: While a crawl runs, its saved reports are reused for this long.
_MAX_REPORT_AGE_SECONDS = 2


def find(start: Entry, path: str) -> list[Path] | dict[str, Entry]:
    """A file's parts, or a folder's entries."""
    found = start
    for name in filter(None, path.split("/")):
        entries = found() if callable(found) else {}
        if name not in entries:
            raise NoSuchThing(f"There is no file {path[:200]!r}.")
        found = entries[name]
    return found() if callable(found) else found


def jobs_directory(jobs: Jobs) -> dict[str, Entry]:
    return {job.folder.name: partial(job_directory, job) for job in jobs.all()}


def job_directory(job: JobClient) -> dict[str, Entry]:
    folder, runs = job.folder, all_runs(job.folder)
    outputs, cookie_files = output_patterns(folder), _cookie_files(folder)

    def is_shown(path: Path) -> bool:
        name = str(path.relative_to(folder.path))
        is_hidden = _matches(name, outputs) and not _matches(name, _SHOWN_OUTPUTS)
        # A symbolic link could lead out of the folder, or into `state/`.
        return not (is_hidden or path in cookie_files or path.is_symlink())

    entries = _on_disk(folder.path, is_shown)
    entries["warcs"] = partial(_warcs, folder)
    entries |= {run.id: partial(_launch_directory, job, run) for run in runs}
    return entries | ({LATEST: entries[runs[-1].id]} if runs else {})


def put(job: JobClient, path: str, content: bytes) -> None:
    """Writes one of the operator's files, or a file for the action directory."""
    folder, target = job.folder, _writable(job.folder, path)
    is_action = target.parent == folder.path / action_directory.ACTION
    if is_action:
        action_directory.require_supported(target.name)
    with editing(folder):
        if target == folder.config_file:
            # A script may send the files that the settings name after the settings.
            save_config(folder, decode(content, target.name), even_so=True)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(target, content)
        if is_action and job.status().state in LIVE:
            action_directory.take_files(job, at_once=True)


def _writable(folder: JobFolder, path: str) -> Path:
    names = path.split("/")
    if not all(_WRITABLE_NAME.fullmatch(name) and len(name.encode()) < 240 for name in names):
        raise JobError(f"{path[:200]!r} will not do as the path of a file in the job's folder.")
    top = names[0].lower()
    if top != action_directory.ACTION and _matches(top, (*output_patterns(folder), *_NOT_WRITABLE)):
        raise JobError(f"{names[0]} is written by the crawler, and cannot be changed.")
    target = folder.path.joinpath(*names)
    if target.resolve() != target:
        raise JobError(f"{path} leads through a symbolic link.")
    if target.is_dir() or any(parent.is_file() for parent in target.parents):
        raise JobError(f"{path} is a folder, or lies under a file.")
    return target


def _on_disk(directory: Path, is_shown: Callable[[Path], bool]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for path in filter(is_shown, directory.glob("[!.]*")):
        if path.is_dir():
            entries[path.name] = partial(_on_disk, path, is_shown)
        elif path.is_file() and not _has_cookies(path):
            entries[path.name] = [path]
    return entries


def _cookie_files(folder: JobFolder) -> set[Path]:
    """They hold sessions, and no page of the console shows them."""
    with suppress(JobError):
        names = {table.cookie_file for table in fetch_tables(load_job(folder.path).config)}
        return {(folder.path / name).resolve() for name in names}
    return set()


def _has_cookies(path: Path) -> bool:
    """Finds a cookie file that only the cxml file names, or a job.toml with a mistake in it."""
    with suppress(OSError), path.open("rb") as file:
        # Without its NULs, a line in UTF-16 matches too.
        return bool(_COOKIE.search(file.read(_COOKIE_HEAD_BYTES).replace(b"\0", b"")))
    return False


def _launch_directory(job: JobClient, run: Run) -> dict[str, Entry]:
    return {
        "logs": partial(_logs, job, run),
        "reports": partial(_reports, job, run),
        "warcs": partial(_warcs, job.folder, run),
    }


def _logs(job: JobClient, run: Run) -> dict[str, Entry]:
    own = files_in(run.folder, run.path, "*.log")
    logs: dict[str, Entry] = {
        f"{theirs}.log": [path for path in run.log_files(ours) if path in own]
        for theirs, ours in _LOGS.items()
    }
    return logs | {_PROGRESS_LOG: files_in(run.folder, reports_folder(run), _PROGRESS_LOG)}


def _reports(job: JobClient, run: Run) -> dict[str, Entry]:
    write_reports(run, unless_since=job.reports_outdated_at(_MAX_REPORT_AGE_SECONDS))
    return {path.name: [path] for path in files_in(run.folder, reports_folder(run), "[!.]*")}


def _warcs(folder: JobFolder, run: Run | None = None) -> dict[str, Entry]:
    """The finished WARCs of the job or of one run, except those that hold what is taken down."""
    runs, withheld = all_runs(folder), files_with_withheld(folder)
    return {
        path.name: [path]
        for path in files_in(folder, folder.warcs, "*.warc.gz")
        if path.name not in withheld and run in (None, run_of(path.name, runs))
    }


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
