"""Loads a job: its folder, its seeds, and its settings from every source in their order."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import hostname
from archivecrawl.job.config.layers import (
    Layer,
    Overrides,
    amended,
    layer_from_file,
    layer_from_settings,
    merge,
)
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.profiles import load_profile
from archivecrawl.job.folder import JobFolder, safe_name
from archivecrawl.job.seeds.reader import (
    Complain,
    Tell,
    ignore,
    read_seed_list,
    read_seeds,
    read_seeds_file,
    seed_urls,
)
from archivecrawl.job.text import read_bytes

#: In a run's folder: the `ARCHIVE_` settings of its command line.
COMMAND_LINE = "command-line.json"
#: Settings that say which crawl this is, and so hold from one run to the next.
_LASTING = {
    "ARCHIVE_SEEDS",
    "ARCHIVE_SEEDS_COLUMN",
    "ARCHIVE_FRONTIER_REDIS",
    "ARCHIVE_FRONTIER_SHARED",
}


def resumed_settings(folder: JobFolder, wanted: str) -> dict[str, Any]:
    """The command line of the run that a crawl will resume; empty if it begins a new run."""
    try:
        latest = json.loads(folder.latest_run_file.read_bytes())
        resumes = wanted == "resume" or (not wanted and not latest["finished"])
        settings = dict(json.loads((folder.runs / latest["run"] / COMMAND_LINE).read_bytes()))
    except (OSError, ValueError, LookupError, TypeError):
        return {}  # if the state is damaged, opening the run will say so
    if latest["finished"]:
        # To reopen a run is to ask for more than its limits allowed.
        settings = {name: value for name, value in settings.items() if "_LIMITS_" not in name}
    return settings if resumes else {}


@dataclass
class Job:
    """A job's folder and its layers of settings, lowest first. `config` is their merger."""

    folder: JobFolder
    profile: Layer = field(default_factory=dict)
    project: Layer = field(default_factory=dict)
    own: Layer = field(default_factory=dict)
    command_line: Layer = field(default_factory=dict)
    seeds_file: Path | None = None
    #: The one-off settings that only the command line of the run to be resumed gave.
    recalled: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._unamended = merge(self.profile, self.project, self.own, self.command_line)
        self._changes: Layer = {}
        self.change({})

    def change(self, layer: Layer) -> None:
        """Lays more settings over all the others but the operator's changes to the run."""
        self._unamended = merge(self._unamended, layer)
        self.amend({})

    def amend(self, changes: Layer) -> None:
        """Follows the operator's change to a run that is under way."""
        self._changes = merge(self._changes, changes)
        self.settings = amended(self._unamended, self._changes)
        self.config = msgspec.convert(self.settings, JobConfig)
        self.overrides = Overrides(self.settings)

    def config_for(self, url: str) -> JobConfig:
        """The settings that hold for one URL."""
        return self.overrides.config_for(url) or self.config

    def require_translated(self) -> None:
        """Raises JobError while the job lists parts of a Heritrix job that it lacks."""
        if entries := self.config.untranslated:
            raise JobError(
                f"{self.folder.config_file}: untranslated: without these parts of its Heritrix "
                "job, this one may crawl more widely or press harder:\n"
                + "".join(f"- {entry}\n" for entry in entries)
                + "Write a rule or a setting in place of each, or decide to do without it. Then "
                "remove its line from `untranslated` in job.toml.",
                code="cannot_start",
            )

    def seeds(self, complain: Complain, tell: Tell = ignore) -> Iterator[str]:
        column = self.config.seeds_column
        yield from read_seeds(self.config.seeds, "seeds", complain, tell)
        if self.seeds_file:
            yield from read_seeds_file(self.seeds_file, complain, tell, column)
        if (own := self.folder.seeds_file).exists():
            yield from read_seed_list(read_bytes(own), str(own), complain, tell, column)


def load_job(
    job: str | Path | None,
    *,
    project: Mapping[str, Any] | None = None,
    command_line: Mapping[str, Any] | None = None,
    seeds_file: Path | None = None,
) -> Job:
    """Loads a job, which need not exist yet. The mappings hold `ARCHIVE_` settings.

    Give `command_line` only to crawl: it is laid over the command line of a resumed run.
    """
    if seeds_file and seeds_file.is_fifo():
        raise JobError(f"{seeds_file}: a crawl cannot read its seeds from a pipe. Give a file.")
    below, above = layer_from_settings(project or {}), layer_from_settings(command_line or {})
    folder = JobFolder.named(job or _name_after_seeds(merge(below, above), seeds_file))
    recalled = []
    if command_line is not None:
        wanted = {**(project or {}), **command_line}.get("ARCHIVE_RUN", "")
        earlier = resumed_settings(folder, wanted)
        recalled = sorted(earlier.keys() - command_line.keys() - _LASTING)
        above = merge(layer_from_settings(earlier), above)
    own = layer_from_file(folder.config_file) if folder.config_file.exists() else {}
    profile = merge(below, own, above).get("profile", "default")
    layers = load_profile(profile, folder.profiles), below, own, above
    return Job(folder, *layers, seeds_file, recalled)


def _name_after_seeds(layer: Layer, seeds_file: Path | None) -> str:
    problems: list[str] = []
    sources = [read_seeds(layer.get("seeds", ()), "seeds", problems.append)]
    if seeds_file:
        column = layer.get("seeds_column", "")
        sources.append(read_seeds_file(seeds_file, problems.append, column=column))
    for source in sources:
        for url in seed_urls(source):
            return safe_name(hostname(url))
    raise JobError("\n".join([*problems[:20], "Nothing to crawl: give a seed URL, or name a job."]))
