"""A new job, whose job.toml shows the usual keys with their help."""

import textwrap
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.keys import all_keys
from archivecrawl.job.config.profiles import load_profile
from archivecrawl.job.config.reference import as_toml, choices
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.seeds.line import as_written

_USUAL = """
operator.contact operator.name operator.description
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


def new_job(folder: JobFolder, seeds: Iterable[str] = (), profile: str = "default") -> None:
    """Writes job.toml and seeds.txt, given the seeds as `read_seeds` returns them."""
    if folder.exists():
        raise JobError(f"There is already a job at {folder.path}. Give another name.")
    config = commented_config(folder, profile)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        _create(folder.seeds_file, _SEEDS + "".join(f"{as_written(seed)}\n" for seed in seeds))
        _create(folder.config_file, config)
    except OSError as error:
        raise JobError(f"Cannot write {error.filename or folder.path}: {error.strerror}") from None


def commented_config(folder: JobFolder, profile: str = "default") -> str:
    """The text of a job.toml that sets nothing but its profile."""
    job = Job(folder, load_profile(profile, folder.profiles))
    return "\n".join([_OPENING, f"profile = {as_toml(profile)}", *_tables(job), _EXAMPLES])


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
