"""alerts.log, for what the operator should know; and errors.log, for what a developer should."""

import logging
import re
import time
from contextlib import suppress

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext

_ALERTS_KEPT = 20
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Alerts(Component):
    """Writes both logs, and keeps the latest alerts for the crawl's status."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._tallies = context.store.tallies
        # Outside the ledger: what was said just before a crash is the most worth keeping.
        self._alerts = _log(context, "alerts")
        self._errors = _log(context, "errors")
        self._errors.setLevel(logging.ERROR)
        logging.root.addHandler(self._errors)
        crawler.signals.connect(self.alert, signals.alert)
        crawler.signals.connect(self._close, scrapy_signals.engine_stopped)

    def alert(self, message: str) -> None:
        self._tallies.alert_count += 1
        self._tallies.alerts = [*self._tallies.alerts, printable(message)][-_ALERTS_KEPT:]
        self._alerts.handle(logging.makeLogRecord({"msg": message}))

    def _close(self) -> None:
        logging.root.removeHandler(self._errors)
        for log in (self._errors, self._alerts):
            with suppress(OSError):
                log.close()


def printable(message: str) -> str:
    """Makes a message safe to log. Later lines are indented, so that none passes for an entry."""
    return _CONTROLS.sub("?", hide_passwords(message)).replace("\n", "\n  ")


class _Log(logging.FileHandler):
    def format(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        return f"{when} {printable(super().format(record))}"

    def emit(self, record: logging.LogRecord) -> None:
        try:
            super().emit(record)
        except OSError:
            self.handleError(record)

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A full disk is reported by other means, and must not add a traceback to each message."""


def _log(context: CrawlContext, name: str) -> logging.Handler:
    path = context.worker.run.log_file(name, context.worker.name)
    return _Log(path, encoding="utf-8", errors="backslashreplace", delay=True)
