"""A job's cxml file: importing it at a build, without undoing what the operator has edited."""

import shutil
import time
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.seeds.line import bare
from archivecrawl.job.state.logs import log_time
from archivecrawl.tools.cxml.importer import CXML, find_cxml, translate_job, write_job
from archivecrawl.tools.cxml.record import file_digest, read_record
from archivecrawl.tools.cxml.report import Outcome

#: As in Heritrix, a job is a profile if its cxml file's name begins so.
PROFILE_PREFIX = "profile-"
#: Holds the place of the seeds in a new job's cxml file, and in Heritrix's stock profile.
_EXAMPLE_SEED = "http://example.example/example"


def starter_cxml() -> bytes:
    """The cxml file of a new job."""
    return (files(__package__) / CXML).read_bytes()


def cxml_of(folder: JobFolder) -> Path | None:
    with suppress(JobError):
        return find_cxml(folder.path) if folder.path.is_dir() else None
    return None


def is_profile(folder: JobFolder) -> bool:
    return bool((cxml := cxml_of(folder)) and cxml.name.startswith(PROFILE_PREFIX))


def import_if_changed(folder: JobFolder) -> list[str]:
    """Brings the job's files up to date with any cxml file and those it names. Returns warnings.

    A file that the operator has edited is replaced only if its translation has changed, and is
    then kept under another name.
    """
    if not any(folder.path.glob("*.cxml")):
        return []
    cxml, last = find_cxml(folder.path), read_record(folder)
    if last.cxml and last.is_current(cxml) and folder.config_file.exists():
        return []
    new = translate_job(cxml, folder, confined=True)
    seeds = folder.seeds_file.name
    if set(filter(None, map(bare, new.texts.get(seeds, "").splitlines()))) == {_EXAMPLE_SEED}:
        new.texts[seeds] = ""
    is_untouched = not last.cxml and cxml.read_bytes() == starter_cxml()
    translated, config = new.record.translated, folder.config_file.name
    lost = (row for row in new.report.rows if row.outcome is Outcome.NOT_TRANSLATED)
    is_news = translated[config] != last.translated.get(config)
    warnings = [f"Not translated: {row}" for row in lost if is_news]
    for name, text in list(new.texts.items()):
        path, before = folder.path / name, last.translated.get(name)
        if file_digest(path) in ("", before, translated[name]):
            continue
        if is_untouched or not text or translated[name] == before:
            del new.texts[name]
        else:
            backup = f"{name}.{log_time(time.time(), '%Y%m%d%H%M%S', '')}.bak"
            shutil.copy(path, folder.path / backup, follow_symlinks=False)
            warnings.append(f"{cxml.name} has replaced {name}, which is now {backup}.")
    write_job(folder, new)
    return warnings
