"""A whole frontier from outside the package: depth first, one URL at a time, in memory."""

from archivecrawl.frontier import Frontier, FrontierStatus
from archivecrawl.items import Status


class StackFrontier(Frontier):
    def __init__(self):
        self.stack, self.seen, self.busy = [], set(), False

    def add(self, entries):
        for entry in entries:
            if entry.key not in self.seen:
                self.seen.add(entry.key)
                self.stack.append(entry)

    def next(self):
        if self.busy or not self.stack:
            return None
        self.busy = True
        return self.stack.pop()

    def finished(self, capture):
        self.busy = False
        if capture.status == Status.DEFERRED:
            self.stack += filter(None, [capture.entry, capture.prerequisite])
            return False
        self.add(capture.outlinks())
        return True

    def status(self):
        queued = len(self.stack) + self.busy
        return FrontierStatus(queued, pending=queued > 0)
