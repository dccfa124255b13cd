"""Tells whether a run that ended at a limit or a budget would get any further if it resumed."""

from collections.abc import Callable
from typing import Any

import msgspec

from archivecrawl.common.units import counted, duration, size
from archivecrawl.job.config.layers import Layer, merge
from archivecrawl.job.job import load_job
from archivecrawl.job.state.amendments import Amendments, Change, MoreUrls
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import JobStatus

_IN_WORDS: dict[str, Callable[[Any], str]] = {
    "seconds": duration,
    "urls": lambda count: counted(count, "URL"),
    "bytes": size,
}
#: The keys of `[limits]` of which a run has reached one, by its status's reason code.
_REACHED = {
    "time_limit": ("seconds",),
    "url_limit": ("urls",),
    "byte_limit": ("bytes",),
    "url_or_byte_limit": ("urls", "bytes"),
}


def limit_in_the_way(run: Run, status: JobStatus) -> str:
    """What to raise, and where, before the run can go on. Empty if nothing is in its way."""
    if run.is_shared or status.reason_code not in (*_REACHED, "over_budget"):
        return ""
    made = Amendments(run).read_new()
    later = [each for each in made if each.at.timestamp() > status.updated]
    changes = [each for each in made if isinstance(each, Change)]
    job = load_job(run.folder.path, command_line={"ARCHIVE_RUN": "resume"})
    before = merge(run.settings(), *(each.settings for each in changes if each not in later))
    own = {**job.settings, "limits": msgspec.to_builtins(job.config.limits)}
    now = merge(own, *(each.settings for each in changes))
    if status.reason_code == "over_budget":
        if _budgets(now) != _budgets(before) or any(isinstance(each, MoreUrls) for each in later):
            return ""
        return "All that is queued is over its host's, domain's or seed's budget. Raise that first."
    reached = _REACHED[status.reason_code]
    limits = {key: limit for key in reached if (limit := before.get("limits", {}).get(key))}
    if not limits or any(not 0 < now["limits"][key] <= limit for key, limit in limits.items()):
        return ""
    is_amended = any(limits.keys() & each.settings.get("limits", {}) for each in changes)
    place = "under Frontier, where it was set" if is_amended else "in the job's settings"
    amounts = " or ".join(f"{_IN_WORDS[key](n)} (limits.{key})" for key, n in limits.items())
    return f"The run is at its limit of {amounts}. Raise that first, {place}."


def _budgets(settings: Layer) -> list[Any]:
    overrides = [(o["match"], o["limits"]) for o in settings.get("overrides", ()) if "limits" in o]
    return [settings.get("limits"), overrides]
