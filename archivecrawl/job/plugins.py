"""Loads the classes that a job names."""

import pkgutil
import sys
import traceback
from importlib import import_module
from inspect import isabstract
from pathlib import Path
from typing import Any, TypeVar

from archivecrawl.common.errors import JobError, did_you_mean
from archivecrawl.job.folder import JobFolder

_T = TypeVar("_T")


def load_named(path: str, key: str, folder: JobFolder) -> Any:
    """Whatever is at an import path. `key` is the place in the job that names it."""
    # A user's modules may be in the job's folder or the current one. Those come last, so that a
    # file there can never stand in for an installed module.
    sys.path += [place for place in _places(folder) if place not in sys.path]
    module_name, _, name = path.rpartition(".")
    if not module_name:
        raise JobError(f'{key}: expected an import path such as "mylibrary.MyClass", not "{path}"')
    try:
        module = import_module(module_name)
    except Exception as error:
        raise JobError(f'{key}: cannot load "{path}": {_cause(error, folder)}') from None
    if not hasattr(module, name):
        # The file is named because an installed module may be hiding the user's.
        where = f" ({module.__file__})" if getattr(module, "__file__", None) else ""
        advice = did_you_mean(name, vars(module))
        raise JobError(f'{key}: {module_name}{where} has no "{name}".{advice}')
    return getattr(module, name)


def load_class(path: str, key: str, folder: JobFolder, base: type[_T]) -> type[_T]:
    found = load_named(path, key, folder)
    if not isinstance(found, type):
        raise JobError(f'{key}: "{path}" is not a class')
    if not issubclass(found, base):
        raise JobError(f'{key}: "{path}" must be a subclass of {base.__name__}')
    if isabstract(found):
        missing = ", ".join(sorted(vars(found)["__abstractmethods__"]))
        raise JobError(f'{key}: "{path}" lacks methods: {missing}')
    return found


def _places(folder: JobFolder) -> list[str]:
    return [str(folder.path.resolve()), str(Path.cwd())]


def _cause(error: Exception, folder: JobFolder) -> str:
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError) and error.name:
        package, dot, _ = error.name.rpartition(".")
        places = getattr(sys.modules.get(package), "__path__", []) if dot else _places(folder)
        modules = (module.name for module in pkgutil.iter_modules(places, package + dot))
        return f"{cause}.{did_you_mean(error.name, modules)}"
    if isinstance(error, SyntaxError):  # it says where by itself
        return cause
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{cause} ({frame.filename}, line {frame.lineno})"
