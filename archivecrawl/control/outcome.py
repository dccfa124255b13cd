"""How a crawl ended."""

from collections.abc import Sequence
from typing import NamedTuple

from archivecrawl.state.status import State, Tallies


class Outcome(NamedTuple):
    state: State
    reason: str
    #: Whether the next crawl of the job begins a new run.
    ends_run: bool


def outcome(
    close_reason: str, failure: str, tallies: Tallies, queued: int, refusing: Sequence[str]
) -> Outcome:
    by_limit = close_reason.startswith("limits.")
    ended = close_reason == "finished" or by_limit
    if failure:
        return Outcome("failed", failure, ends_run=False)
    if refusing:
        hosts = ", ".join(refusing[:10]) + (" and others" if len(refusing) > 10 else "")
        reason = f"Refused by {hosts}. The queue is kept: crawl the job again to go on."
        return Outcome("failed", reason, ends_run=False)
    if not ended:
        return Outcome("stopped", "", ends_run=False)
    if tallies.seeds_failed and not tallies.seeds_captured:
        return Outcome("failed", "No seed could be captured.", ends_run=True)
    if by_limit:
        return Outcome("finished", f"Reached {close_reason}.", ends_run=True)
    return Outcome("finished", "Used up its budgets." if queued else "", ends_run=True)
