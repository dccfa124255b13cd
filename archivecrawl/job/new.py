"""Makes a new job, whose job.toml shows the usual keys with their help, or copies a job."""

import os
import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import reduce
from glob import escape
from itertools import groupby
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.uploads import destination_url
from archivecrawl.job.config.keys import all_keys
from archivecrawl.job.config.profiles import load_profile
from archivecrawl.job.config.reference import as_toml, choices
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job, load_job
from archivecrawl.job.seeds.line import as_written

_USUAL = """
operator.contact operator.name operator.description
metadata.title metadata.collection metadata.creator metadata.rights metadata.subjects
scope.mode scope.max_hops scope.one_page_beyond scope.include scope.exclude
politeness.min_delay politeness.delay_factor politeness.connections politeness.robots
fetch.max_size fetch.private_addresses
limits.seconds limits.urls limits.bytes limits.urls_per_host limits.bytes_per_host
warc.max_size
"""

_OPENING = """\
# Every key is optional. Those behind a # show the value that holds until you set another.
# Times are seconds and sizes bytes; "2h" and "1GB" work too. Patterns are regular expressions:
# write them between single quotes, as in '\\.pdf$'. docs/job-reference.md lists every key.
# To try a URL against this file:  archivecrawl why JOB URL
"""

_EXAMPLES = """
# Examples: what not to fetch or keep, and other settings for one site.
# [filters]
# fetch = [{ reject = "url", pattern = '/logout' }, { reject = "size", above = "500MB" }]
# write = [{ reject = "mime", pattern = '^video/' }]
#
# [[overrides]]
# match = ["slow.example.is"]
# politeness = { min_delay = 10 }
"""

_SEEDS = """\
# One URL a line. A seed brings everything under its last slash into scope, unless scope.mode or a
# word after it says otherwise. A + line widens the scope, and a - line narrows it:
#   https://example.is/news/
#   https://example.org/ domain
#   +static.example.net
#   -example.is/news/private/
"""

#: What a crawl or a command writes in a job's folder, as patterns for paths within it.
_OUTPUTS = (
    *("warcs", "indexes", "runs", "state", "torn", "mirror"),
    *("job.log", "action", "actions-done"),
    *("manifest-sha256*.txt", "uploads*.jsonl", "*.wacz", ".*.draft", "*__pycache__", ".scrapy"),
    *("bags", "packages.jsonl", "erasing*.json", ".*.jsonl.lock"),
)
#: Scrapy's settings that name a place to write to.
_OUTPUT_SETTINGS = ("LOG_FILE", "JOBDIR", "FILES_STORE", "IMAGES_STORE", "HTTPCACHE_DIR")
#: A parameter in a feed's name, such as `%(time)s`.
_FEED_PARAMETER = re.compile(r"%\(\w+\)\d*[sd]")


def new_job(folder: JobFolder, seeds: Iterable[str] = (), profile: str = "default") -> None:
    """Writes job.toml and seeds.txt, given the seeds as `read_seeds` returns them."""
    if folder.exists():
        raise JobError(f"There is already a job at {folder.path}. Give another name.")
    tables = _tables(Job(folder, load_profile(profile, folder.profiles)))
    config = "\n".join([_OPENING, f"profile = {as_toml(profile)}", *tables, _EXAMPLES])
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        _create(folder.seeds_file, _SEEDS + "".join(f"{as_written(seed)}\n" for seed in seeds))
        _create(folder.config_file, config)
    except OSError as error:
        raise JobError(f"Cannot write {error.filename or folder.path}: {error.strerror}") from None


def _tables(job: Job) -> Iterator[str]:
    keys = {key.name: key for key in all_keys()}
    for table, usual in groupby((keys[name] for name in _USUAL.split()), lambda key: key.path[0]):
        yield f"\n[{table}]"
        for key in usual:
            options = f" One of: {', '.join(choices(key.hint))}." if choices(key.hint) else ""
            yield from (f"## {line}" for line in textwrap.wrap(key.help + options, 97))
            yield f"# {key.path[1]} = {as_toml(reduce(getattr, key.path, job.config))}"


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)


def copy_operators_files(original: JobFolder, copy: JobFolder) -> None:
    """Copies the operator's files: no output, and no symbolic links, which may lead anywhere."""
    root = original.path.resolve()
    outputs = output_patterns(original)
    for name in list(_files(root, root, outputs)):
        (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, copy.path / name)


def output_patterns(folder: JobFolder) -> list[str]:
    """Patterns for the paths, within a job's folder, that are not the operator's own."""
    return [*_OUTPUTS, *_configured_outputs(folder)]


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
    """Patterns for where the job's own settings send the mirror, uploads, feeds, logs and media."""
    root, places = folder.path.resolve(), []
    with suppress(JobError):  # a job with a mistake in it can still be copied
        job = load_job(folder.path)
        mirrors = (table for table in job.config.processors if table.use.endswith(".MirrorWriter"))
        places += [root / str(table.options.get("directory", "mirror")) for table in mirrors]
        # Another disk is not looked at, since a file server may hang.
        if (to := Path(destination_url(folder, job.config.upload.to))).parent.is_relative_to(root):
            places.append(to)
        scrapy = job.settings.get("scrapy", {})
        feeds = scrapy["FEEDS"] if isinstance(scrapy.get("FEEDS"), dict) else {}
        for name in filter(None, (*feeds, *map(scrapy.get, _OUTPUT_SETTINGS))):
            # These start from the folder that the crawl was started in, which is not recorded.
            bases = (Path.cwd(), root, *root.parents)
            places += [base / str(name).removeprefix("file://") for base in bases]
    for place in places:
        yield _FEED_PARAMETER.sub("*", escape(os.path.relpath(place.resolve(), root)))
