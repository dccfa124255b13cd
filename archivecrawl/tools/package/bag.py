"""Writes a BagIt bag whose payload is laid out like a job, so that it verifies and replays."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from archivecrawl import __version__
from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.captures import read_warcinfo
from archivecrawl.job.archive.manifest import manifest_path, sha256_of
from archivecrawl.job.archive.metadata import job_metadata
from archivecrawl.job.archive.takedowns import UrlSet
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.secrets import hide_passwords, redact
from archivecrawl.job.state.files import naming, sync_directory
from archivecrawl.job.state.logs import parse_crawl_line, whole_lines
from archivecrawl.job.state.runs import Run
from archivecrawl.job.text import open_text
from archivecrawl.postprocess.reports.saved import reports_folder
from archivecrawl.tools.package.contents import Contents
from archivecrawl.tools.rewrite.warcs import mismatch

#: The labels of bag-info.txt that a free key of `[metadata]` must not set.
_RESERVED = ("Bagging-Date", "Bag-Software-Agent", "Payload-Oxum", "Crawl-Run")
#: `make_bag` changes the working directory, so it gets a process of its own.
_MAKE_BAG = "import bagit, json, sys; bagit.make_bag(**json.load(sys.stdin))"


def write_bag(contents: Contents, withheld: UrlSet, path: Path) -> None:
    """Makes the folder `path`."""
    bag = JobFolder(path)
    bag.warcs.mkdir(parents=True)
    bag.indexes.mkdir()
    manifest = []
    for warc in contents.warcs:
        _copy(warc, bag.warcs)
        _copy(contents.source.index_of(warc.name), bag.indexes)
        digest = sha256_of(bag.warcs / warc.name)
        if contents.digests.get(warc.name, digest) != digest:
            raise mismatch(contents.job.warcs / warc.name)
        manifest.append(f"{digest}  warcs/{warc.name}")
    _write_lines(manifest_path(bag), manifest)
    _copy_settings(contents.job.config_file, bag.config_file)
    bag.config_file.touch()
    for run in contents.runs:
        _copy_run(run, copy := Run(bag, run.id))
        _copy_logs(run, withheld, copy.path / "logs")
    _make_bag(path, _bag_info(contents))


def _copy_run(run: Run, copy: Run) -> None:
    reports_folder(copy).mkdir(parents=True)
    for report in reports_folder(run).glob("[!.]*"):
        if report.is_file():
            _copy(report, reports_folder(copy))
    if run.is_patch:
        _copy(run.patch_file, copy.path)
    _copy_settings(run.settings_file, copy.settings_file)
    _write_lines(copy.path / "seeds.txt", map(hide_passwords, run.seeds()))


def _copy_logs(run: Run, withheld: UrlSet, directory: Path) -> None:
    """They get a folder that `verify` does not read, as they may tell of WARCs left out."""
    directory.mkdir()
    for log in run.log_files("crawl"):
        lines = (text.removesuffix("\n") for text in whole_lines([log]))
        if withheld:
            lines = (t for t in lines if (line := parse_crawl_line(t)) and line.url not in withheld)
        _write_lines(directory / log.name, lines)


def _copy(file: Path, directory: Path) -> None:
    shutil.copyfile(file, directory / file.name)


def _copy_settings(source: Path, target: Path) -> None:
    """Copies the values without secrets, and no comment, since one may have a password too."""
    if source.exists():
        try:
            table = tomllib.loads(open_text(source).read())
        except tomllib.TOMLDecodeError as error:
            raise JobError(f"{source}: not valid TOML: {error}") from None
        _write_lines(target, [tomlkit.dumps(redact(table)).rstrip()])


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with naming(path), path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def _bag_info(contents: Contents) -> dict[str, list[str]]:
    """Each key of `[metadata]`, and the standard's own labels for those that it has one for."""
    metadata = job_metadata(contents.job)
    info: dict[str, list[str]] = {}
    for name, value in metadata.fields(_RESERVED):
        info.setdefault(re.sub(r"\b[a-z]", lambda first: first[0].upper(), name), []).append(value)
    usual = {
        "Source-Organization": metadata.creator,
        "Bag-Group-Identifier": metadata.collection,
        "External-Description": read_warcinfo(contents.warcs[-1]).get("description"),
        "Internal-Sender-Identifier": " ".join(contents.job.name.split()),
        "Bag-Software-Agent": f"archivecrawl {__version__}",
    }
    info = {name: [value] for name, value in usual.items() if value} | info
    return info | {"Crawl-Run": [run.id for run in contents.runs]}


def _make_bag(path: Path, info: dict[str, list[str]]) -> None:
    arguments = json.dumps({"bag_dir": str(path), "bag_info": info})
    made = subprocess.run(
        [sys.executable, "-P", "-c", _MAKE_BAG], input=arguments, capture_output=True, text=True
    )
    if made.returncode:
        cause = made.stderr.strip().rpartition("\n")[2] or f"exit code {made.returncode}"
        raise JobError(f"bagit could not make the bag: {cause}")
    for each in (*path.rglob("*"), path):
        sync_directory(each)
