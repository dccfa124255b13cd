"""What a whole run may cost. It binds any frontier, so the scheduler keeps the count."""

import msgspec

from archivecrawl.frontier.budgets import Allowance, allowance, cost
from archivecrawl.items import Capture
from archivecrawl.runtime.worker import Worker


class RunLimits:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        saved = worker.recall("spent") or b"[0,0]"
        self._spent = self._saved = msgspec.json.decode(saved, type=tuple[int, int])
        worker.checkpoints.before_commit.append(self._save)

    def charge(self, capture: Capture) -> None:
        urls, size = cost(capture)
        self._spent = (self._spent[0] + urls, self._spent[1] + size)

    def allow_another(self, in_flight: int) -> bool:
        limits = self._worker.job.config.limits
        return allowance(self._spent, in_flight, limits.urls, limits.bytes) is Allowance.GRANTED

    def reached(self) -> str:
        """The key of the limit that has been reached, if one has."""
        if self.allow_another(0):
            return ""
        return "urls" if 0 < self._worker.job.config.limits.urls <= self._spent[0] else "bytes"

    def _save(self) -> None:
        if self._spent != self._saved:
            self._saved = self._spent
            self._worker.remember("spent", msgspec.json.encode(self._spent))
