"""Programs that the tests fetch on first use, each into a folder of its own.

pywb and wacz need libraries that clash with ours. ReplayWeb.page is under the AGPL, so it is never
part of this repository.
"""

import fcntl
import subprocess
import sys
from pathlib import Path

from tests.support.needs import lacking, program

_TOOLS = Path(sys.prefix) / "tools"
# Both import pkg_resources, which later versions of setuptools lack.
_REQUIREMENTS = {"pywb": ["pywb", "setuptools<81"], "wacz": ["wacz", "setuptools<81"]}


def tool(name):
    """The `bin` folder of pywb or wacz."""

    def commands(home):
        yield [sys.executable, "-m", "venv", "--clear", home]
        yield [home / "bin/pip", "install", "-q", *_REQUIREMENTS[name]]

    return _installed(name, commands) / "bin"


def npm_package(name, version):
    """The folder of an npm package's own files. Nothing that it depends on is fetched."""

    def commands(home):
        yield [program("npm"), "pack", "--silent", "--pack-destination", home, f"{name}@{version}"]
        yield ["tar", "-xf", home / f"{name}-{version}.tgz", "-C", home]

    return _installed(f"{name}-{version}", commands) / "package"


def _installed(name, commands):
    home = _TOOLS / name
    home.mkdir(parents=True, exist_ok=True)
    with (_TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "ready").exists():
            if any(subprocess.call(command) for command in commands(home)):
                lacking(f"{name}, which could not be installed")
            (home / "ready").touch()
    return home
