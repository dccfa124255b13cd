"""Signals on the way of every URL, where sending one costs more than its receivers do."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pydispatch.dispatcher import getReceivers, liveReceivers  # type: ignore[import-untyped]
from pydispatch.robustapply import robustApply  # type: ignore[import-untyped]
from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)


def has_receivers(crawler: Crawler, signal: object) -> bool:
    return bool(getReceivers(crawler, signal))


class CaptureSignal:
    """Sends as `send_catch_log` does, but works out only once what each receiver takes."""

    def __init__(self, crawler: Crawler, signal: object) -> None:
        self._crawler = crawler
        self._signal = signal
        self._connected: list[object] = []
        self._receivers: list[Callable[..., Any]] = []

    def send(self, captures: Sequence[object]) -> None:
        """Once for each capture. A receiver has them all before the next has any."""
        connected = getReceivers(self._crawler, self._signal)
        if connected != self._connected:
            self._connected = list(connected)
            self._receivers = [*map(self._adapted, liveReceivers(connected))]
        for receiver in self._receivers:
            for capture in captures:
                try:
                    receiver(capture=capture)
                except (Exception, asyncio.CancelledError):  # a plug-in's own, as nothing waits
                    logger.exception("Error caught on signal handler: %s", receiver)

    def _adapted(self, receiver: Callable[..., Any]) -> Callable[..., Any]:
        if list(inspect.signature(receiver).parameters) == ["capture"]:
            return receiver
        return partial(robustApply, receiver, signal=self._signal, sender=self._crawler)
