"""Warnings and errors, as the terminal shows them."""

import logging
import sys

from archivecrawl.postprocess.alerts import printable


class Messages(logging.Handler):
    """Shows warnings and errors as plain sentences. Tracebacks go to the run's errors.log."""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            message += f": {record.exc_info[1]!r}"
        print(f"{record.levelname.capitalize()}: {printable(message)}", file=sys.stderr)
