"""The four ways in which Heritrix's API gains a job: create, copy, add and rescan."""

import shutil
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.console.documents import read_text
from archivecrawl.tools.console.engine.cxml_file import PROFILE_PREFIX, cxml_of, starter_cxml
from archivecrawl.tools.console.jobs import Jobs
from archivecrawl.tools.cxml.importer import CXML

#: Heritrix's name for its built-in profile.
_DEFAULTS = "Defaults (XML)"
#: The kinds of file that a configuration reads from beside itself.
_CONFIGURATION = (".cxml", ".xml", ".properties", ".txt")


def create(jobs: Jobs, name: str, profile: str) -> None:
    """As in Heritrix, a job that exists is left as it is: scripts create theirs at each use."""
    if any(job.folder.path.name == name for job in jobs.all()):
        return
    if profile not in ("", _DEFAULTS):
        copy(jobs, jobs.named(profile).folder, name, as_profile=False)
        return
    with jobs.drafting(name) as draft:
        (draft.path / CXML).write_bytes(starter_cxml())
        draft.state.mkdir()


def copy(jobs: Jobs, original: JobFolder, name: str, *, as_profile: bool) -> None:
    if as_profile and not cxml_of(original):
        raise JobError(f"{original.name} has no cxml file, and so cannot be a Heritrix profile.")
    made = jobs.copy(original, name, [], read_text(original.config_file))
    if cxml := cxml_of(made.folder):
        plain = cxml.name.removeprefix(PROFILE_PREFIX)
        cxml.rename(cxml.with_name(PROFILE_PREFIX + plain if as_profile else plain))


def add(jobs: Jobs, path: str) -> None:
    """Makes a job of a Heritrix job's folder. Of one that is elsewhere, it copies the settings."""
    source = Path(path)
    if not (path.isprintable() and source.is_absolute() and cxml_of(JobFolder(source))):
        raise JobError(
            f"addpath: expected the full path of a folder with a cxml file: {path[:200]}"
        )
    if source.resolve().parent == jobs.directory:
        rescan(jobs)
        return
    with jobs.drafting(source.name) as draft:
        for file in source.glob("[!.]*"):
            if file.suffix in _CONFIGURATION and file.is_file() and not file.is_symlink():
                shutil.copy(file, draft.path)
        draft.state.mkdir()


def rescan(jobs: Jobs) -> None:
    """Makes a job of each folder that has only Heritrix's files. The others are always seen."""
    for path in jobs.directory.glob("[!.]*/"):
        folder = JobFolder(path)
        if path != jobs.profiles and not (path.is_symlink() or folder.exists()) and cxml_of(folder):
            folder.state.mkdir(exist_ok=True)
