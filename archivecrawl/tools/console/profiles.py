"""The folder of the operator's own profiles, and the jobs that depend on each."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import listed
from archivecrawl.fetch.http.route import proxy_at
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.config.profiles import built_in_profiles, load_profile, own_profiles
from archivecrawl.job.job import resumed_settings
from archivecrawl.job.secrets import has_variable
from archivecrawl.tools.client import job_folders
from archivecrawl.tools.console.documents import (
    parsed,
    read_text,
    with_values,
    write_text,
    written_value,
)
from archivecrawl.tools.console.jobs import Jobs, NoSuchThing, checked_name


class Profiles:
    """Reads, checks, copies, renames and deletes profiles."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self.directory = jobs, jobs.profiles

    def text(self, name: str) -> str:
        if path := own_profiles(self.directory).get(name):
            return read_text(path)
        if name not in built_in_profiles():
            raise NoSuchThing(f"There is no profile called {name[:120]!r}.")
        return built_in_profiles()[name]

    def own_file(self, name: str) -> Path:
        if path := own_profiles(self.directory).get(name):
            return path
        raise NoSuchThing(f"There is no profile of your own called {name[:120]!r}.")

    def free_file(self, name: str) -> Path:
        if checked_name(name) in own_profiles(self.directory):
            raise JobError(f'There is already a profile called "{name}". Choose another name.')
        return self.directory / f"{name}.toml"

    def check(self, name: str, text: str) -> None:
        """Loads a text beside copies of the other profiles, to catch circular inheritance."""
        proxy = layer_from_toml(text, f"{name}.toml").get("fetch", {}).get("proxy", "")
        try:
            if proxy and not has_variable(proxy):
                proxy_at(proxy)
        except ValueError as error:
            raise JobError(f"fetch.proxy: {error}.") from None
        with TemporaryDirectory() as scratch:
            for other in own_profiles(self.directory).values():
                shutil.copyfile(other, Path(scratch, other.name))
            write_text(Path(scratch, f"{name}.toml"), text)
            try:
                load_profile(name, Path(scratch))
            except JobError as error:
                raise JobError(str(error).replace(scratch, str(self.directory))) from None

    def jobs_using(self, name: str) -> list[str]:
        """The jobs that start from a profile, or from one that builds on it."""
        bases = {other: _base(path, "") for other, path in own_profiles(self.directory).items()}
        family = {name}
        while more := {other for other, base in bases.items() if base in family} - family:
            family |= more
        folders = job_folders(self._jobs.directory)
        return [job.name for job in folders if _base(job.config_file, "default") in family]

    def rename(self, name: str, path: Path) -> None:
        """Has every job and profile that names it follow. It has both names until they all do."""
        old = self.own_file(name)
        for job in job_folders(self._jobs.directory):
            if resumed_settings(job, "").get("ARCHIVE_PROFILE") == name:
                raise JobError(f"The unfinished run of {job.name} needs it under this name.")
        texts = {
            file: with_values(read_text(file), {("profile",): path.stem})
            for _, file in self._naming(name)
        }
        shutil.copy(old, path)
        for file, text in texts.items():
            write_text(file, text)
        old.unlink()

    def delete(self, name: str) -> None:
        path = self.own_file(name)
        if name not in built_in_profiles() and (users := [u for u, _ in self._naming(name)]):
            raise JobError(f"It is used by {listed(users)}. Choose another profile there first.")
        path.unlink()

    def _naming(self, name: str) -> Iterator[tuple[str, Path]]:
        """The jobs and other profiles that start directly from a profile, with their files."""
        for job in job_folders(self._jobs.directory):
            if _base(job.config_file, "default") == name:
                yield job.name, job.config_file
        for other, path in own_profiles(self.directory).items():
            if other != name and _base(path, "") == name:
                yield f"the profile {other}", path


def _base(path: Path, default: str) -> str:
    """The profile that a file starts from; empty if the file cannot be read."""
    with suppress(JobError):
        return str(written_value(parsed(read_text(path)), ("profile",)) or default)
    return ""
