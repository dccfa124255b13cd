"""Loads the classes that a job names."""

import sys
from importlib import import_module
from inspect import isabstract
from typing import TypeVar

from archivecrawl.errors import JobError, did_you_mean
from archivecrawl.job.folder import JobFolder

_T = TypeVar("_T")


def load_class(path: str, key: str, folder: JobFolder, base: type[_T]) -> type[_T]:
    """The class at an import path. Its module may be in the job's folder or the current one.

    `key` is the place in the job that names it.
    """
    # Last, so that a file there can never stand in for an installed module.
    sys.path += [place for place in (str(folder.path.resolve()), "") if place not in sys.path]
    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except Exception as error:
        raise JobError(f'{key}: cannot load "{path}": {type(error).__name__}: {error}') from None
    if not hasattr(module, name):
        raise JobError(f'{key}: {module_name} has no "{name}".{did_you_mean(name, vars(module))}')
    found = getattr(module, name)
    if not isinstance(found, type):
        raise JobError(f'{key}: "{path}" is not a class')
    if not issubclass(found, base):
        raise JobError(f'{key}: "{path}" must be a subclass of {base.__name__}')
    if isabstract(found):
        missing = ", ".join(sorted(vars(found)["__abstractmethods__"]))
        raise JobError(f'{key}: "{path}" lacks methods: {missing}')
    return found
