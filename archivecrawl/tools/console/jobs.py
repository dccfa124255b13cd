"""The folder of jobs. Every name from a request becomes a path here, and only inside it."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder, safe_name
from archivecrawl.job.job import load_job
from archivecrawl.job.new import copy_operators_files, new_job
from archivecrawl.job.seeds.line import as_written
from archivecrawl.job.state.launch import seeds_to_run
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.client import LIVE, JobClient, job_folders
from archivecrawl.tools.console.documents import (
    Values,
    parsed,
    read_text,
    with_values,
    write_text,
    written_value,
)
from archivecrawl.tools.console.uploads import Upload
from archivecrawl.tools.cxml import import_job
from archivecrawl.tools.launcher import WrongState

ACTIONS: dict[str, Callable[[JobClient], JobStatus]] = {
    "start": JobClient.start,
    "queue": JobClient.enqueue,
    "pause": JobClient.pause,
    "resume": JobClient.resume,
    "stop": JobClient.stop,
    "patch": JobClient.patch,
}

TEST_URLS = 25
TEST_SECONDS = 60
_TEST_SETTINGS: Values = {
    ("limits", "urls"): TEST_URLS,
    ("limits", "seconds"): TEST_SECONDS,
    # With Redis the copy would join the last test's run, whose files are deleted.
    ("frontier", "redis"): "",
    ("frontier", "shared"): False,
    ("upload", "to"): "",
    ("notify", "urls"): [],
}


class NoSuchThing(JobError):
    """A request names a job, run or file that does not exist: a 404."""

    code = "not_found"


class Unsupported(JobError):
    """A request for a part of Heritrix's API that is left out on purpose: a 403."""

    code = "unsupported"


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w.-]{0,99}", name) or len(name.encode()) > 200:
        raise JobError(
            f"{name[:120]!r} will not do as a name. Use up to 100 letters, digits, dots, hyphens "
            "and underscores, beginning with a letter or a digit.",
            code="bad_name",
        )
    return name


class Jobs:
    """Finds, creates, copies and deletes the jobs in one folder."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.profiles = directory / "profiles"

    def named(self, name: str) -> JobClient:
        for folder in job_folders(self.directory):
            if folder.path.name == name:
                return JobClient(folder)
        raise NoSuchThing(f"There is no job called {name[:120]!r}.")

    def all(self) -> list[JobClient]:
        return list(map(JobClient, job_folders(self.directory)))

    def statuses(self) -> list[tuple[JobClient, JobStatus]]:
        return [(job, _status(job)) for job in self.all()]

    def create(self, name: str, seeds: list[str], profile: str, values: Values) -> JobClient:
        with self.drafting(name) as draft:
            new_job(draft, seeds, profile)
            write_text(draft.config_file, with_values(read_text(draft.config_file), values))
        return self.named(name)

    def import_cxml(self, name: str, upload: Upload, seeds: list[str], values: Values) -> JobClient:
        """The file is read in a folder of its own, so it can name no other. `seeds` are added."""
        with self.drafting(name) as draft, TemporaryDirectory() as empty:
            cxml = Path(empty, safe_name(upload.name))
            cxml.write_bytes(upload.content)
            try:
                import_job(cxml, draft.path)
            except JobError as error:
                raise JobError(str(error).replace(str(cxml), upload.name)) from None
            write_text(draft.config_file, with_values(read_text(draft.config_file), values))
            added = "".join(f"{as_written(seed)}\n" for seed in seeds)
            write_text(draft.seeds_file, read_text(draft.seeds_file) + added)
        return self.named(name)

    def copy(self, original: JobFolder, name: str, seeds: list[str], config: str) -> JobClient:
        """Copies the operator's files, and nothing crawled. Any `seeds` replace the original's."""
        if is_test(original):
            config = _without_test_settings(config, read_text(_test_mark(original)))
        with self.drafting(name) as draft:
            copy_operators_files(original, draft)
            write_text(draft.config_file, with_values(config, {("seeds",): None} if seeds else {}))
            if seeds:
                write_seeds(draft, seeds)
        return self.named(name)

    def start_test(self, job: JobClient) -> JobClient:
        """Crawls a little in a copy, so that the job's own archive and history stay as they are."""
        seeds = list(seeds_to_run(load_job(job.folder.path), lambda _: None))
        config = read_text(job.folder.config_file)
        limited = with_values(config, _TEST_SETTINGS)
        name = re.sub(r"[^\w.-]+", "-", job.folder.name[:60]).lstrip("_.-") + "-test"
        if is_test(JobFolder(self.directory / name)):
            self.delete(self.named(name))
        test = self.copy(job.folder, name, seeds, config)
        test.folder.state.mkdir()
        shutil.copy(test.folder.config_file, _test_mark(test.folder))
        write_text(test.folder.config_file, limited)
        test.start()
        return test

    def delete(self, job: JobClient) -> None:
        if job.launcher.is_alive() or job.status().state in LIVE:
            raise WrongState(
                f"{job.folder.name} is running. Stop it first.", code="already_running"
            )
        # Moved aside first, so that no half-deleted job is ever listed or started.
        with TemporaryDirectory(dir=self.directory, prefix=".deleted-") as bin_path:
            job.folder.path.rename(Path(bin_path, "job"))

    def free_path(self, name: str) -> Path:
        """Where a new job of this name would go. Raises JobError if it cannot have the name."""
        path = self.directory / checked_name(name)
        if name.lower() == self.profiles.name:
            raise JobError(
                f'"{name}" is where profiles are kept. Choose another name.', code="name_taken"
            )
        if path.exists() or path.is_symlink():
            raise JobError(
                f'There is already something called "{name}". Choose another name.',
                code="name_taken",
            )
        return path

    @contextmanager
    def drafting(self, name: str) -> Iterator[JobFolder]:
        """A folder that becomes the job once it is whole."""
        path = self.free_path(name)
        draft = self.directory / f".draft-{uuid4().hex}"
        draft.mkdir()
        try:
            yield JobFolder(draft)
            draft.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def edit_lock_file(folder: JobFolder) -> Path:
    return folder.state / "edit.lock"


@contextmanager
def editing(folder: JobFolder) -> Iterator[None]:
    """Has requests that rewrite a job's files take turns."""
    folder.state.mkdir(exist_ok=True)
    with file_lock(edit_lock_file(folder)):
        yield


def write_seeds(folder: JobFolder, seeds: list[str]) -> None:
    write_text(folder.seeds_file, "".join(f"{as_written(seed)}\n" for seed in seeds))


def files_in(folder: JobFolder, directory: Path, pattern: str) -> list[Path]:
    """A job's files of one kind, without any that a link has brought in from elsewhere."""
    paths = (path for path in sorted(directory.glob(pattern)) if path.is_file())
    return [path for path in paths if path.resolve().is_relative_to(folder.path)]


def is_test(folder: JobFolder) -> bool:
    return _test_mark(folder).exists()


def _test_mark(folder: JobFolder) -> Path:
    """Marks a test crawl, and holds the job.toml of the job that it tests."""
    return folder.state / "test"


def _without_test_settings(config: str, tested: str) -> str:
    """Gives back the tested job's values, except where the operator has changed the test's."""
    now, before = parsed(config), parsed(tested)
    paths = (path for path, value in _TEST_SETTINGS.items() if written_value(now, path) == value)
    return with_values(config, {path: written_value(before, path) for path in paths})


def _status(job: JobClient) -> JobStatus:
    """One job that cannot be read must not hide the others."""
    try:
        return job.status()
    except (JobError, OSError) as error:
        return JobStatus(state="failed", reason=str(error), reason_code="error")
