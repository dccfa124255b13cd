"""Copies a job: what the operator wrote, and nothing that a crawl wrote."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job

#: What a crawl or a command writes in a job's folder, as patterns for paths within it.
_OUTPUTS = (
    *("warcs", "indexes", "runs", "state", "torn", "mirror"),
    *("manifest-sha256*.txt", "*.wacz", ".*.draft", "*__pycache__", ".scrapy"),
)
#: Scrapy's settings that name a place to write to.
_OUTPUT_SETTINGS = ("LOG_FILE", "JOBDIR", "FILES_STORE", "IMAGES_STORE", "HTTPCACHE_DIR")
#: A parameter in a feed's name, such as `%(time)s`.
_FEED_PARAMETER = re.compile(r"%\(\w+\)\d*[sd]")


def copy_operators_files(original: JobFolder, copy: JobFolder) -> None:
    """Symbolic links are left out, since they may lead anywhere."""
    root = original.path.resolve()
    outputs = [*_OUTPUTS, *_configured_outputs(original)]
    for name in list(_files(root, root, outputs)):
        (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, copy.path / name)


def _files(directory: Path, root: Path, outputs: list[str]) -> Iterator[Path]:
    for path in directory.iterdir():
        name = path.relative_to(root)
        if path.is_symlink() or any(fnmatchcase(str(name), pattern) for pattern in outputs):
            continue
        if path.is_dir():
            yield from _files(path, root, outputs)
        elif path.is_file():
            yield name


def _configured_outputs(folder: JobFolder) -> Iterator[str]:
    """Patterns for where the job's own settings send the mirror, feeds, logs and media files."""
    root, places = folder.path.resolve(), []
    with suppress(JobError):  # a job with a mistake in it can still be copied
        job = load_job(folder.path)
        mirrors = (table for table in job.config.processors if table.use.endswith(".MirrorWriter"))
        places += [root / str(table.options.get("directory", "mirror")) for table in mirrors]
        scrapy = job.settings.get("scrapy", {})
        feeds = scrapy["FEEDS"] if isinstance(scrapy.get("FEEDS"), dict) else {}
        for name in filter(None, (*feeds, *map(scrapy.get, _OUTPUT_SETTINGS))):
            # These start from the folder that the crawl was started in, which is not recorded.
            bases = (Path.cwd(), root, *root.parents)
            places += [base / str(name).removeprefix("file://") for base in bases]
    for place in places:
        yield _FEED_PARAMETER.sub("*", escape(os.path.relpath(place.resolve(), root)))
