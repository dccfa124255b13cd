"""Errors that belong to particular fields of a form."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from archivecrawl.common.errors import JobError


class FieldError(JobError):
    """A form is refused. Its message, if it has one, is shown above the form."""

    def __init__(self, errors: Mapping[str, str], message: str = "") -> None:
        super().__init__(message)
        #: By the name of the field that each is shown at.
        self.errors = dict(errors)


@contextmanager
def about(field: str) -> Iterator[None]:
    """Has a JobError shown at a field."""
    try:
        yield
    except FieldError:
        raise
    except JobError as error:
        raise FieldError({field: str(error)}) from None
