"""Finds what would keep a crawl from starting with some settings, without starting one.

The check has a process of its own, since it imports the job's plug-ins. In a console they would
stay imported, and hide both a later edit and another job's module of the same name.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.layers import Layer, layer_from_toml
from archivecrawl.job.config.profiles import load_profile
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.tools.launcher import crawl_environment, python_module

#: The tables that name no file, program or class, so that their types say all there is to check.
_PLAIN_TABLES = (
    *("operator", "metadata", "politeness", "retry"),
    *("limits", "extract", "warc", "revisit"),
)
_TIMEOUT_SECONDS = 60
_REFUSED = 2


def needs_check(before: Layer, after: Layer) -> bool:
    names = (before.keys() | after.keys()).difference(_PLAIN_TABLES)
    return any(before.get(name) != after.get(name) for name in names)


def start_problems(folder: JobFolder, config: str) -> str:
    """Why the job could not start with this text as its job.toml; empty if it could."""
    try:
        check = subprocess.run(
            [*python_module("archivecrawl.tools.start_check"), str(folder.path.absolute())],
            input=config,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=crawl_environment() | {"PYTHONIOENCODING": "utf-8"},
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"The job's plug-ins did not load within {_TIMEOUT_SECONDS} seconds."
    if check.returncode == _REFUSED:
        return check.stdout.strip().replace(f"{folder.config_file.absolute()}: ", "")
    last_words = check.stderr.strip().rpartition("\n")[2]
    return f"The settings could not be checked. {last_words}" if check.returncode else ""


def _main() -> int:
    from archivecrawl.crawl.install.archive_spider import try_wiring
    from archivecrawl.fetch.check import check_fetch

    answer, sys.stdout = sys.stdout, sys.stderr  # a plug-in may print
    folder, problems = JobFolder(Path(sys.argv[1])), []
    own = layer_from_toml(sys.stdin.read(), "job.toml")
    job = Job(folder, load_profile(own.get("profile", "default"), folder.profiles), own=own)
    for check in (partial(check_fetch, job), partial(try_wiring, job, {})):
        try:
            check()
        except JobError as error:
            problems.append(str(error))
    print(*problems, sep="\n", file=answer)
    return _REFUSED if problems else 0


if __name__ == "__main__":
    sys.exit(_main())
