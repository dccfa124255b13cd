"""Finds pywb on the machine, or installs it in an environment of its own.

pywb needs versions of libraries that clash with ours, so it never shares our environment.
"""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from archivecrawl.common.errors import JobError

#: pywb imports pkg_resources, which later versions of setuptools lack. Without brotlicffi it
#: replays Brotli-encoded text as garbage.
REQUIREMENTS = ("pywb>=2.10,<2.11", "setuptools<81", "brotlicffi")
HOW_TO_INSTALL = "Run `archivecrawl replay --install` to get it."


def own_environment() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(data, "archivecrawl", "pywb").absolute()


def commands(environment: Path, requirements: Iterable[str]) -> Iterator[list[str | Path]]:
    """The commands that make a virtual environment with some packages in it."""
    yield [sys.executable, "-m", "venv", "--clear", environment]
    pip = ["-m", "pip", "--disable-pip-version-check", "--quiet"]
    yield [environment / "bin/python", *pip, "install", *requirements]


def install(environment: Path) -> None:
    """Installs pywb. A failure leaves no environment behind."""
    try:
        for command in commands(environment, REQUIREMENTS):
            subprocess.run(command, check=True)
    except subprocess.CalledProcessError:
        shutil.rmtree(environment, ignore_errors=True)
        raise JobError(f"pywb could not be installed in {environment}: see above.") from None


def find_wayback() -> str | None:
    """pywb's command: that of our own environment, or else the one on PATH."""
    return shutil.which("wayback", path=own_environment() / "bin") or shutil.which("wayback")


def find_python() -> str:
    """The Python that has pywb."""
    if not (wayback := find_wayback()):
        raise JobError(f"Replay needs pywb, which is not installed. {HOW_TO_INSTALL}")
    script = Path(wayback).resolve()
    with script.open("rb") as file:
        first_line = os.fsdecode(file.readline(1000)).removeprefix("#!")
    # A shell script, such as pyenv's shim or pip's for a long path, has its Python beside it.
    named = (word for word in first_line.split() if Path(word).name.startswith("python"))
    if python := next(filter(None, map(shutil.which, (*named, f"{script.parent}/python"))), None):
        return str(python)
    raise JobError(f"{shlex.quote(wayback)} is not pywb's. {HOW_TO_INSTALL}")
