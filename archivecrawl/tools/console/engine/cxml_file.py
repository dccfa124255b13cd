"""A job's cxml file: importing it at a build, without undoing what the operator has edited."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.seeds.line import bare
from archivecrawl.job.state.files import atomic_write, modified
from archivecrawl.job.state.logs import log_time
from archivecrawl.tools.console.documents import read_text
from archivecrawl.tools.cxml import import_job
from archivecrawl.tools.cxml.importer import find_cxml
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.spring.beans import Untranslatable
from archivecrawl.tools.cxml.spring.configurers import Configurers
from archivecrawl.tools.cxml.spring.files import SourceFiles
from archivecrawl.tools.cxml.spring.reader import read_beans
from archivecrawl.tools.cxml.translation import Source, Translation

#: As in Heritrix, a job is a profile if its cxml file's name begins so.
PROFILE_PREFIX = "profile-"
#: Holds the place of the seeds in a new job's cxml file, and in Heritrix's stock profile.
_EXAMPLE_SEED = "http://example.example/example"


class _LastImport(msgspec.Struct):
    """The digests of the cxml file that was last imported, and of the files that it gave."""

    cxml: str = ""
    config: str = ""
    seeds: str = ""


def cxml_of(folder: JobFolder) -> Path | None:
    with suppress(JobError):
        return find_cxml(folder.path) if folder.path.is_dir() else None
    return None


def is_profile(folder: JobFolder) -> bool:
    return bool((cxml := cxml_of(folder)) and cxml.name.startswith(PROFILE_PREFIX))


def pauses_at_start(folder: JobFolder) -> bool:
    """True unless the cxml file sets `crawlController.pauseAtStart` to false."""
    if cxml := cxml_of(folder):
        with suppress(JobError, Untranslatable):
            files = SourceFiles(folder.path, is_confined=True)
            beans = read_beans(files.content(cxml.name), cxml.name, files)
            Configurers(beans, files).apply()
            if bean := beans.by_name.get("crawlController"):
                return Translation(Source(beans, files)).flag(bean, "pauseAtStart", default=True)
    return True


def note_before_replacing(folder: JobFolder) -> None:
    """Call before a cxml file is written, so that a build can tell whether that changed it."""
    _save(folder, _last_import(folder))


def import_if_changed(folder: JobFolder) -> list[str]:
    """Brings job.toml and seeds.txt up to date with any cxml file, and returns warnings.

    A file that the operator has edited is replaced only if the cxml file has changed in a way that
    concerns it, and is then kept under another name.
    """
    if not any(folder.path.glob("*.cxml")):
        return []
    cxml, last = find_cxml(folder.path), _last_import(folder)
    is_changed = _digest(cxml) != last.cxml
    written = {folder.config_file: last.config, folder.seeds_file: last.seeds}
    edited = [path for path, digest in written.items() if _digest(path) not in ("", digest)]
    if not is_changed and folder.config_file in edited:
        return []
    # An unchanged cxml file is imported too, since a file that it names may have changed.
    stamp = log_time(time.time(), "%Y%m%d%H%M%S", "")
    backups = {
        path: Path(shutil.copy(path, f"{path}.{stamp}.bak", follow_symlinks=False))
        for path in edited
    }
    try:
        report = import_job(cxml, folder.path, replace=True)
    except JobError:
        for path, backup in backups.items():
            backup.replace(path)
        raise
    if set(filter(None, map(bare, read_text(folder.seeds_file).splitlines()))) == {_EXAMPLE_SEED}:
        folder.seeds_file.unlink()
    _save(folder, _LastImport(*map(_digest, (cxml, *written))))
    lost = (row for row in report.rows if row.outcome is Outcome.NOT_TRANSLATED)
    is_news = _digest(folder.config_file) != last.config
    warnings = [f"Not translated: {row}" for row in lost if is_news]
    for path, backup in backups.items():
        if not is_changed or _digest(path) in ("", written[path], _digest(backup)):
            backup.replace(path)
        else:
            warnings.append(f"{cxml.name} has replaced {path.name}, which is now {backup.name}.")
    return warnings


def _last_import(folder: JobFolder) -> _LastImport:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_record_file(folder).read_bytes(), type=_LastImport)
    # A job.toml that is newer than the cxml file is from `archivecrawl import`, or the operator's.
    cxml = cxml_of(folder)
    is_imported = cxml and modified(folder.config_file) >= modified(cxml)
    return _LastImport(
        _digest(cxml) if cxml and is_imported and _digest(folder.config_file) else ""
    )


def _save(folder: JobFolder, last: _LastImport) -> None:
    with atomic_write(_record_file(folder)) as file:
        file.write(msgspec.json.encode(last))


def _record_file(folder: JobFolder) -> Path:
    """Not in `state/`, since a copy of the job needs it too."""
    return folder.path / ".last-import.json"


def _digest(path: Path) -> str:
    """Empty for a file that is missing or empty."""
    content = path.read_bytes() if path.is_file() else b""
    return hashlib.sha256(content).hexdigest() if content else ""
