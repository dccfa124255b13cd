"""Applies the changes that are made to a run while it is under way."""

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.job.job import Job
from archivecrawl.job.state.amendments import Amendment, Amendments, Change, ControlAmendment, Pause
from archivecrawl.runtime.worker import Worker


class AmendmentFollower:
    """Reads the run's amendments.jsonl as it grows, and sends `signals.amended` for each line."""

    def __init__(self, crawler: Crawler, job: Job, worker: Worker) -> None:
        self._signals, self._job = crawler.signals, job
        self._file = Amendments(worker.run)
        self._is_started = False
        self._earlier: list[Amendment] = [Pause()] if worker.starts_paused else []
        self._earlier += [
            made
            for made in self._file.read_new()
            if not isinstance(made, ControlAmendment) or made.at.timestamp() > worker.launched
        ]

    def start(self) -> None:
        """Sends the earlier amendments, now that the components are there to receive them."""
        self._is_started = True
        self._send(self._earlier)
        self.follow()

    def follow(self) -> None:
        if self._is_started:
            self._send(self._file.read_new())

    def append(self, amendment: Amendment) -> None:
        """Changes the run at once, for every worker and for any resume."""
        self._file.append(amendment)
        self.follow()

    def catch_up(self, command: ControlAmendment) -> None:
        """Obeys a command that the other workers got before this process began."""
        if self._is_started:
            self._send([command])
        else:
            self._earlier.append(command)

    def _send(self, amendments: list[Amendment]) -> None:
        for amendment in amendments:
            if isinstance(amendment, Change):
                self._job.amend(amendment.settings)
            self._signals.send_catch_log(signals.amended, amendment=amendment)
