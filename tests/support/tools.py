"""Programs that the tests fetch on first use, each into a folder of its own.

pywb and wacz need libraries that clash with ours. ReplayWeb.page is under the AGPL, so it is never
part of this repository.
"""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from archivecrawl.tools.replay import installed
from tests.support.needs import lacking, program

_TOOLS = Path(sys.prefix) / "tools"
# wacz imports pkg_resources, which later versions of setuptools lack.
_REQUIREMENTS = {"pywb": installed.REQUIREMENTS, "wacz": ["wacz", "setuptools<81"]}


def tool(name):
    """The `bin` folder of pywb or wacz."""
    return _installed(name, lambda home: installed.commands(home, _REQUIREMENTS[name])) / "bin"


def with_pywb(environment):
    """The environment of a user who has pywb on PATH, and has not run `replay --install`."""
    path = os.pathsep.join([environment["PATH"], str(tool("pywb"))])
    return environment | {"PATH": path, "XDG_DATA_HOME": os.devnull}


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
