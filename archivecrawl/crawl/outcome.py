"""Decides whether a crawl that has ended is finished, stopped or failed, and why."""

from typing import NamedTuple

from archivecrawl.frontier import FrontierStatus
from archivecrawl.job.state.status import ReasonCode, State, Tallies

_LIMITS: dict[str, ReasonCode] = {
    "limits.seconds": "time_limit",
    "limits.urls": "url_limit",
    "limits.bytes": "byte_limit",
}


class Outcome(NamedTuple):
    """A crawl's final state and reason."""

    state: State
    code: ReasonCode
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
        return Outcome("failed", "error", failure, ends_run=False)
    refusing = frontier.refusing
    hosts = ", ".join(refusing[:10]) + (" and others" if len(refusing) > 10 else "")
    if not (close_reason == "finished" or by_limit):
        reason = hosts and f"Refused by {hosts}, which a resume tries again."
        return Outcome("stopped", "refused" if hosts else "", reason, ends_run=False)
    if refusing:
        if close_reason == "finished" and not progressed:
            # The run ends, or one such host would keep a scheduled job from its seeds for ever.
            reason = (
                f"Refused again by {hosts}. The next crawl begins a new run, unless by --resume."
            )
            return Outcome("failed", "refused", reason, ends_run=True)
        reason = f"Refused by {hosts}. The queue is kept: crawl the job again to go on."
        return Outcome("failed", "refused", reason, ends_run=False)
    if tallies.unwritten:
        reason = f"Responses that could not be written: {tallies.unwritten:,}. See errors.log."
        return Outcome("failed", "unwritten", reason, ends_run=True)
    # The frontier counts the seeds of every worker.
    captured, failed = frontier.seed_outcomes
    if (failed or tallies.seeds_failed) and not (captured or tallies.seeds_captured or is_patch):
        return Outcome("failed", "no_seed_captured", "No seed could be captured.", ends_run=True)
    if by_limit or frontier.at_limit:
        reason = f"Reached {close_reason if by_limit else 'its limit of URLs or bytes'}."
        code = _LIMITS.get(close_reason, "url_or_byte_limit")
        return Outcome("finished", code, reason, ends_run=True)
    if frontier.queued:
        return Outcome("finished", "over_budget", "Used up its budgets.", ends_run=True)
    return Outcome("finished", "", "", ends_run=True)
