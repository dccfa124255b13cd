"""scope.log: each link that was kept out, once, with the rule that did it."""

import time

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import authority
from archivecrawl.job.state.logs import column, log_time
from archivecrawl.rules import Subject
from archivecrawl.runtime.worker import Worker
from archivecrawl.scope.traps import TRAP

#: Enough to know a URL by, however long a page makes it.
LOGGED_LENGTH = 8192
_SHOWN_LENGTH = 200


class ScopeLog:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._log = worker.open_log("scope")
        self._logged = RecentSet()
        self._trapped_hosts = RecentSet()

    def rejected(self, subject: Subject, rule: str) -> None:
        url = subject.url[:LOGGED_LENGTH]
        if not self._logged.add(url):
            return
        words = rule if rule.isprintable() else column(rule)
        self._log.write(
            f"{log_time(time.time())} {column(url)} {subject.hops or '-'} {column(subject.via)} "
            f"{words or '-'}"
        )
        if rule.startswith(TRAP) and self._trapped_hosts.add(host := authority(url)):
            self._worker.alert(
                f"{host} has a trap ({rule.removeprefix(TRAP)}), which was cut off at "
                f"{column(url)[:_SHOWN_LENGTH]}. scope.log lists what was left out."
            )
