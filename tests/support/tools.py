"""Programs whose dependencies clash with ours, each in a virtual environment of its own."""

import fcntl
import subprocess
import sys
from pathlib import Path

from tests.support.needs import lacking

_TOOLS = Path(sys.prefix) / "tools"
# Both import pkg_resources, which later versions of setuptools lack.
_REQUIREMENTS = {"pywb": ["pywb", "setuptools<81"], "wacz": ["wacz", "setuptools<81"]}


def tool(name):
    """The `bin` folder of pywb or wacz, which is installed on first use."""
    _TOOLS.mkdir(exist_ok=True)
    home = _TOOLS / name
    with (_TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "ready").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            install = [home / "bin/pip", "install", "-q", *_REQUIREMENTS[name]]
            if subprocess.call(install):
                lacking(f"{name}, which could not be installed")
            (home / "ready").touch()
    return home / "bin"
