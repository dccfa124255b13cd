"""`functools.cached_property` without the lock that it takes, in Python 3.11, on each first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class lazy(Generic[_T]):  # noqa: N801
    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        value = self._compute(instance)
        setattr(instance, self._compute.__name__, value)
        return value
