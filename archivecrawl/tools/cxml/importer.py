"""Reads a Heritrix job, has it translated, and writes the new job's files."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.folder import JobFolder, safe_name
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.text import read_bytes
from archivecrawl.tools.cxml import leftovers
from archivecrawl.tools.cxml.processors import translate_processors
from archivecrawl.tools.cxml.record import RECORD, ImportRecord, digest, file_digest
from archivecrawl.tools.cxml.report import ImportReport, report_file
from archivecrawl.tools.cxml.scope import translate_scope
from archivecrawl.tools.cxml.seeds import translate_seeds
from archivecrawl.tools.cxml.sheets import SheetTranslator, SiteSettings
from archivecrawl.tools.cxml.spring.beans import Untranslatable
from archivecrawl.tools.cxml.spring.configurers import Configurers
from archivecrawl.tools.cxml.spring.files import SourceFiles
from archivecrawl.tools.cxml.spring.reader import MAX_SIZE, read_beans
from archivecrawl.tools.cxml.translation import Source, Translation, is_secret
from archivecrawl.tools.cxml.writer import job_toml

CXML = "crawler-beans.cxml"


class TranslatedJob(NamedTuple):
    """An import that is yet to be written."""

    report: ImportReport
    record: ImportRecord
    #: job.toml, seeds.txt and the files that job.toml names, by name.
    texts: dict[str, str]
    #: Whether there are passwords or cookies among them.
    is_private: bool


def import_job(
    source: Path, job: Path, *, replace: bool = False, confined: bool = True
) -> ImportReport:
    """Makes a job of a cxml file or of a Heritrix job's folder, which may be the job's own.

    `replace` rewrites the settings and seeds of an existing job, and leaves its archive alone.
    Raises JobError for bad input, and has then written nothing.
    """
    folder, cxml = JobFolder(job), find_cxml(source)
    if folder.exists() and not replace:
        raise JobError(f"There is already a job at {job}. Give another name.")
    translated = translate_job(cxml, folder, confined=confined)
    write_job(folder, translated)
    return translated.report


def translate_job(cxml: Path, folder: JobFolder, *, confined: bool) -> TranslatedJob:
    """If `confined`, no file outside the cxml file's folder is read."""
    files = SourceFiles(cxml.parent, is_confined=confined)
    if confined and not cxml.resolve().is_relative_to(cxml.parent.resolve()):
        raise JobError(f"{cxml}: it is a link to a file outside the job's folder.")
    beans = read_beans(content := read_bytes(cxml, MAX_SIZE), str(cxml), files)
    if not any(bean.class_name.startswith("org.archive.") for bean in beans.all):
        raise JobError(f"{cxml}: none of its beans is Heritrix's.")
    configurers = Configurers(beans, files)
    configurers.apply()

    t = Translation(Source(beans, files))
    t.findings += configurers.findings
    try:
        overrides = _translate_settings(t)
    except JobError as error:
        raise JobError(f"{cxml}: {error}") from None
    named_by_settings = set(files.named)
    seeds = translate_seeds(t)
    leftovers.note_other_beans(t)
    leftovers.note_leftovers(t)
    report = ImportReport(cxml.name, seeds.url_count, list(leftovers.rows(t)))
    config = job_toml(t, overrides, report)
    layer_from_toml(config, f"{cxml}: its translation")

    texts = {name: text for text, name in t.source.attachments.items() if name in config}
    # A seeds.txt that the Heritrix job reads, or has none to put in place of, is the operator's.
    reads_own_seeds = seeds.path == folder.seeds_file.resolve()
    if not ((reads_own_seeds or not seeds.text) and folder.seeds_file.exists()):
        texts[folder.seeds_file.name] = seeds.text
    texts[folder.config_file.name] = config
    named = named_by_settings if reads_own_seeds else files.named
    record = ImportRecord(
        digest(content),
        {name: file_digest(cxml.parent / name) for name in sorted(named)},
        {name: digest(text.encode()) for name, text in texts.items()},
        _pauses_at_start(t),
    )
    tables = (t.settings, *(override.settings for override in overrides))
    is_private = any(is_secret(*pair) for table in tables for pair in table.items())
    return TranslatedJob(report, record, texts, is_private)


def _translate_settings(t: Translation) -> list[SiteSettings]:
    translate_processors(t)
    translate_scope(t)
    leftovers.note_leftovers(t)
    sheets = SheetTranslator(t)
    overrides, t.settings["scope.rules"] = sheets.overrides(), sheets.scope_rules()
    return overrides


def _pauses_at_start(t: Translation) -> bool:
    with suppress(Untranslatable):
        if bean := t.source.beans.by_name.get("crawlController"):
            return t.flag(bean, "pauseAtStart", default=True)
    return True


def find_cxml(source: Path) -> Path:
    """The file itself, or the one that Heritrix would use in a job's or a profile's folder."""
    if not source.is_dir():
        if source.exists() and not source.is_file():
            raise JobError(f"{source}: this is neither a file nor a folder.")
        return source
    found = sorted(path for path in source.glob("*.cxml") if path.is_file())
    if source / CXML in found or len(found) == 1:
        return source / CXML if source / CXML in found else found[0]
    if found:
        raise JobError(f"{source} has several cxml files. Give the one to import.")
    hint = " A Groovy configuration is a script, and is not run." * any(source.glob("*.groovy"))
    raise JobError(f"{source} has no {CXML}.{hint}")


def default_name(source: Path) -> str:
    """Heritrix's jobs are named by their folders, and their files all alike."""
    cxml = find_cxml(source).absolute()
    return safe_name(cxml.parent.resolve().name if cxml.name.endswith(CXML) else cxml.stem)


def write_job(folder: JobFolder, job: TranslatedJob) -> None:
    """With passwords or cookies among them, the files are for their owner's eyes only."""
    contents = {
        report_file(folder): msgspec.json.format(msgspec.json.encode(job.report)),
        **{folder.path / name: text.encode() for name, text in job.texts.items()},
        # Last, so that an import which was cut short is made again.
        folder.path / RECORD: msgspec.json.encode(job.record),
    }
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            with atomic_write(path) as file:
                if job.is_private:
                    os.fchmod(file.fileno(), 0o600)
                file.write(content)
    except OSError as error:
        raise JobError(f"Cannot write {error.filename or folder.path}: {error.strerror}") from None
