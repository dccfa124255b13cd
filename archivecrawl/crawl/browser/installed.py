"""Finds Chromium on the machine, and the operator's script in the job's folder."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import Job
from archivecrawl.job.text import open_text

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


class NoBrowser(JobError):
    """Chromium or Playwright is not installed."""


def find_chromium(job: Job) -> str:
    """The path of Chromium's program. Raises NoBrowser."""
    if find_spec("playwright") is None:
        raise NoBrowser("Rendering needs the extra archivecrawl[browser]: pip install playwright")
    if named := job.config.browser.chromium:
        if path := shutil.which(named):
            return str(Path(path).absolute())
        raise JobError(f"browser.chromium: there is no program {named!r}. Install Chromium there.")
    if path := next(filter(None, map(shutil.which, _NAMES)), None):
        return path
    raise NoBrowser(
        "Rendering needs Chromium, and there is none on PATH. Install it, as with "
        '"apt install chromium", or name its program in browser.chromium.'
    )


def operator_script(job: Job) -> str:
    if not job.config.browser.script:
        return ""
    try:
        with open_text(job.folder.path / job.config.browser.script) as file:
            return file.read()
    except JobError as error:
        raise JobError(f"browser.script: {error}") from None
