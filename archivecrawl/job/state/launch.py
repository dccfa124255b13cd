"""Prepares a crawl: finds its seeds, creates its job.toml, and records its settings."""

import json
import logging
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import msgspec
import tomlkit

from archivecrawl.common.errors import JobError
from archivecrawl.common.overflow import SpillingDict
from archivecrawl.job.config.keys import all_keys
from archivecrawl.job.config.layers import Layer
from archivecrawl.job.job import COMMAND_LINE, Job
from archivecrawl.job.secrets import redact
from archivecrawl.job.seeds.reader import Complain, Notice, ignore, seed_urls
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.runs import Run, latest_run

#: The keys of the command line that a new job's job.toml keeps.
_KEPT = ("profile", "seeds", "seeds_column")

#: Says at the level INFO how many seeds were read, and from where.
seeds_logger = logging.getLogger("archivecrawl.seeds")


def seeds_to_run(job: Job, complain: Complain) -> Iterable[str]:
    """The job's seeds; if it names none, its latest run's. Warnings go to `complain` too."""

    def tell(notice: Notice) -> None:
        if notice.is_warning:
            complain(notice.text)
        else:
            seeds_logger.info("%s", notice)

    problems: list[str] = []
    if any(seed_urls(job.seeds(problems.append))):
        return job.seeds(complain, tell)
    previous = latest_run(job.folder)
    if previous and not problems and any(seed_urls(previous.seeds())):
        return chain(previous.seeds(), job.seeds(complain, tell))
    if job.config.frontier.uses_redis and not problems:
        return job.seeds(complain, tell)  # other workers, or the feed, will bring some
    if problems:
        raise JobError("\n".join([*islice(problems, 100), "Nothing to crawl: no seed is usable."]))
    if not job.folder.exists():
        raise JobError(f"There is no job at {job.folder.path}. Give a seed URL to create it.")
    raise JobError(f"Nothing to crawl: give a seed URL, or put some in {job.folder.seeds_file}.")


def removed_seeds(job: Job, run: Run) -> list[str]:
    """The seed lines that a run still has, though the operator has removed them from the job."""
    if run.is_patch or run.is_shared:
        return []  # their seeds come from elsewhere too
    named, has_urls = SpillingDict(bool), False
    try:
        for line in job.seeds(ignore):
            named.put(line, True)
            has_urls = has_urls or any(seed_urls([line]))
    except JobError:
        return []
    return [line for line in run.seeds() if not named.get(line)] if has_urls else []


def create_job(job: Job) -> None:
    """Gives a new job a job.toml, so that its name alone is enough to crawl it again."""
    given = {key: value for key, value in job.command_line.items() if key in _KEPT}
    job.folder.path.mkdir(parents=True, exist_ok=True)
    # Workers that share a folder start together, before it has any lock.
    with atomic_write(job.folder.config_file, unlocked=True) as file:
        file.write(tomlkit.dumps(given).encode())


def record_settings(job: Job, run: Run) -> None:
    """Keeps the settings as run, and the command line to resume with."""
    config = msgspec.to_builtins(job.config, enc_hook=repr)
    config["overrides"] = job.settings.get("overrides", [])  # only the keys that they set
    # TOML has no null, which is how Scrapy switches a component off.
    table = json.loads(json.dumps(redact(config)), object_hook=_without_nulls)
    with atomic_write(run.settings_file, durable=False) as file:
        file.write(tomlkit.dumps(table).encode())
    with atomic_write(run.path / COMMAND_LINE, durable=False) as file:
        file.write(json.dumps(_as_settings(job.command_line), indent=1).encode())


def forget_settings(run: Run, names: list[str]) -> None:
    """Removes settings from the command line that is saved for a resume."""
    path = run.path / COMMAND_LINE
    kept = {name: v for name, v in json.loads(path.read_bytes()).items() if name not in names}
    with atomic_write(path) as file:
        file.write(json.dumps(kept, indent=1).encode())


def _as_settings(layer: Layer) -> dict[str, str]:
    """A layer as `-s` options again, except options that hold a secret."""
    settings = {}
    for key in all_keys():
        value: Any = layer
        for step in key.path:
            value = value.get(step) if isinstance(value, dict) else None
        # A notification URL is known for a secret only by its table.
        table = {"notify": {"urls": value}} if key.name == "notify.urls" else value
        if value is not None and redact(table) == table:
            settings[key.setting] = value if isinstance(value, str) else json.dumps(value)
    return settings


def _without_nulls(table: dict[str, object]) -> dict[str, object]:
    return {name: False if value is None else value for name, value in table.items()}
