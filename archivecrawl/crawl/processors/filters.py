"""What `[filters]` says of a capture, with as much as is known of it at the time."""

from collections.abc import Callable, Sequence

from archivecrawl.items import Capture
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.rule import OF_A_RESPONSE, RuleTable
from archivecrawl.job.folder import JobFolder
from archivecrawl.rules import RuleSequence, Subject, build_rules

#: Says whether it is too early to tell if a rule applies.
Pending = Callable[[RuleTable], bool]


def nothing_pending(table: RuleTable) -> bool:
    return False


def before_response(table: RuleTable) -> bool:
    return table.kind in OF_A_RESPONSE


def while_body_grows(table: RuleTable) -> bool:
    """A size that is still growing settles only the rules that set an upper bound."""
    if table.kind != "size":
        return False
    rejects_matches = bool(table.reject) != table.invert
    return (table.below if rejects_matches else table.above) >= 0


class Filter:
    """The rules under some names, such as a stage's and then a processor's, as one sequence."""

    def __init__(
        self, names: Sequence[str], folder: JobFolder, pending: Pending = nothing_pending
    ) -> None:
        self._names = names
        self._folder = folder
        self._pending = pending
        # Overrides give some URLs other settings. Each is held, so that its id is not reused.
        self._built: dict[int, tuple[JobConfig, list[RuleSequence]]] = {}

    def rejects(self, capture: Capture, subject: Subject | None = None) -> bool:
        """Whether a rule rejects the capture, noted on it. No filter binds a prerequisite."""
        if capture.entry.is_prerequisite:
            return False
        for rules in self._last_first(capture.config):
            subject = subject or _subject(capture)
            if decision := rules.decide(subject):
                if not decision.accepted and decision.rule not in capture.annotations:
                    capture.annotations.append(decision.rule)
                return not decision.accepted
        return False

    def _last_first(self, config: JobConfig) -> list[RuleSequence]:
        if id(config) not in self._built:
            sequences = [
                build_rules([*map(self._hopeful, tables)], f"filters.{name}", self._folder)
                for name in reversed(self._names)
                if (tables := config.filters.get(name))
            ]
            self._built[id(config)] = config, sequences
        return self._built[id(config)][1]

    def _hopeful(self, table: RuleTable) -> RuleTable:
        """Stands in for a pending rule, so that nothing is rejected that it might yet accept."""
        if not self._pending(table):
            return table
        if table.accept:
            return type(table)(accept="all", where=table.where)
        return type(table)(reject="all", invert=True)


def _subject(capture: Capture) -> Subject:
    """A 304 is judged as the response that it confirms, so that each run is filtered alike."""
    subject = Subject.of_capture(capture)
    if capture.original:
        subject.status, subject.size = capture.original.status, capture.original.body.size
    return subject
