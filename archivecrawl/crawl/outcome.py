"""Decides whether a crawl that has ended is finished, stopped or failed, and why."""

from typing import NamedTuple

from archivecrawl.frontier import FrontierStatus
from archivecrawl.job.state.status import OVER_BUDGET, REACHED, State, Tallies


class Outcome(NamedTuple):
    """A crawl's final state and reason."""

    state: State
    reason: str
    #: Whether the next crawl of the job begins a new run.
    ends_run: bool


def outcome(
    close_reason: str,
    failure: str,
    tallies: Tallies,
    frontier: FrontierStatus,
    *,
    progressed: bool,
    is_patch: bool,
) -> Outcome:
    """`progressed` is false for a resumed crawl that captured nothing more."""
    by_limit = close_reason.startswith("limits.")
    if failure:
        return Outcome("failed", failure, ends_run=False)
    refusing = frontier.refusing
    hosts = ", ".join(refusing[:10]) + (" and others" if len(refusing) > 10 else "")
    if not (close_reason == "finished" or by_limit):
        reason = hosts and f"Refused by {hosts}, which a resume tries again."
        return Outcome("stopped", reason, ends_run=False)
    if refusing:
        if close_reason == "finished" and not progressed:
            # The run ends, or one such host would keep a scheduled job from its seeds for ever.
            reason = (
                f"Refused again by {hosts}. The next crawl begins a new run, unless by --resume."
            )
            return Outcome("failed", reason, ends_run=True)
        reason = f"Refused by {hosts}. The queue is kept: crawl the job again to go on."
        return Outcome("failed", reason, ends_run=False)
    if tallies.unwritten:
        reason = f"Responses that could not be written: {tallies.unwritten:,}. See errors.log."
        return Outcome("failed", reason, ends_run=True)
    # The frontier counts the seeds of every worker.
    captured, failed = frontier.seed_outcomes
    if (failed or tallies.seeds_failed) and not (captured or tallies.seeds_captured or is_patch):
        return Outcome("failed", "No seed could be captured.", ends_run=True)
    if by_limit or frontier.at_limit:
        reason = f"{REACHED} {close_reason if by_limit else 'its limit of URLs or bytes'}."
        return Outcome("finished", reason, ends_run=True)
    return Outcome("finished", OVER_BUDGET if frontier.queued else "", ends_run=True)
