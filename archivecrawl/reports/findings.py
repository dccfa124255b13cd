"""Is this crawl good?"""

from collections import Counter
from collections.abc import Iterator

from archivecrawl.reports.model import Finding, Level, Report, Verdict
from archivecrawl.reports.words import counted

_LEVELS: tuple[Level, ...] = ("bad", "doubtful", "good", "note")
#: Every large site has dead links, so errors give cause for doubt only above this share.
_SOME = 0.05
_MOST = 0.5
_HEADLINES = {
    "good": "This crawl looks good",
    "doubtful": "This crawl needs a look",
    "bad": "This crawl went wrong",
}


def judge(report: Report) -> tuple[Verdict, list[Finding]]:
    """The verdict is that of the worst finding, which comes first."""
    checks = (_state, _replay, _renders, _seeds, _embeds, _problems, _kept_out, _shrinkage)
    findings = [finding for check in checks for finding in check(report)]
    findings.sort(key=lambda finding: _LEVELS.index(finding.level))
    worst = findings[0].level
    return "good" if worst == "note" else worst, findings


def headline(report: Report) -> str:
    is_over = report.state in ("finished", "failed") or report.verdict == "bad"
    return _HEADLINES[report.verdict] if is_over else "This crawl is not finished"


def _state(report: Report) -> Iterator[Finding]:
    queued = f"{counted(report.totals.remaining, 'URL')} still queued"
    if report.state == "failed":
        yield Finding("bad", "hosts", f"The run failed. {report.reason}".strip())
    elif report.state != "finished":
        state = "was stopped" if report.state == "stopped" else f"is {report.state}"
        text = (
            f"The run {state}, with {queued}." if report.totals.remaining else f"The run {state}."
        )
        yield Finding("doubtful", "hosts", f"{text} {report.reason}".strip())
    elif report.totals.remaining > report.totals.over_budget:
        yield Finding("doubtful", "hosts", f"The run ended with {queued}. {report.reason}".strip())
    if report.state == "finished" and not (report.totals.ok or report.patch):
        yield Finding("bad", "problems", "Nothing was captured but errors and redirects.")


def _replay(report: Report) -> Iterator[Finding]:
    if not (patch := report.patch):
        return
    if patch.before and patch.after:
        text = f"Pages that replay whole: {patch.before} before the patch, {patch.after} after."
        is_whole = patch.after.whole == patch.after.pages
        yield Finding("good" if is_whole else "doubtful", "replay", text)
    else:
        yield Finding("doubtful", "replay", "The patch has not yet measured what it achieved.")


def _renders(report: Report) -> Iterator[Finding]:
    if report.rendered:
        yield Finding("note", "hosts", f"{counted(report.rendered, 'page')} opened in the browser.")
    if report.failed_renders:
        text = f"{counted(report.failed_renders, 'page')} could not be rendered in full."
        yield Finding("doubtful", "problems", text)


def _seeds(report: Report) -> Iterator[Finding]:
    outcomes, total = Counter(row.outcome for row in report.seeds), len(report.seeds)

    def share(number: int) -> str:
        return "The seed" if total == 1 else f"{number:,} of {total:,} seeds"

    if failed := outcomes["failed"]:
        level: Level = "bad" if failed >= total * _MOST else "doubtful"
        yield Finding(level, "seeds", f"{share(failed)} failed.")
    if waiting := outcomes["not tried"]:
        yield Finding("doubtful", "seeds", f"{counted(waiting, 'seed')} not yet tried.")
    if moved := outcomes["redirected"]:
        yield Finding("note", "seeds", f"{share(moved)} redirected.")
    if total and not failed and not waiting:
        yield Finding("good", "seeds", "Every seed was captured.")


def _embeds(report: Report) -> Iterator[Finding]:
    if missing := report.totals.missing_embeds:
        text = f"{counted(missing, 'embed')} missing: pages may not look as they did."
        yield Finding("doubtful", "embeds", text)
    elif report.totals.ok and report.state == "finished" and not report.patch:
        yield Finding("good", "embeds", "No embed is missing.")


def _problems(report: Report) -> Iterator[Finding]:
    totals = report.totals
    errors = sum(group.urls for group in report.problems if group.kind in ("error", "failure"))
    # A patch asks for little but what failed before, so its errors are set against all pages.
    after = report.patch and report.patch.after
    sound = max(totals.ok, after.pages if after else 0)
    if errors:
        share = errors / (errors + sound)
        level: Level = "bad" if share > _MOST else "doubtful" if share > _SOME else "note"
        text = f"{counted(errors, 'URL')} failed or gave an HTTP error ({share:.1%})."
        yield Finding("note" if report.patch and not after else level, "problems", text)
    if diverted := sum(group.urls for group in report.problems if group.kind == "diverted"):
        text = f"{counted(diverted, 'URL')} redirected to a common page, as during maintenance."
        yield Finding("doubtful" if diverted > _SOME * sound else "note", "problems", text)
    if totals.incomplete:
        text = f"{counted(totals.incomplete, 'URL')} cut short, not written or sent to a login."
        yield Finding("doubtful", "problems", text)


def _kept_out(report: Report) -> Iterator[Finding]:
    totals = report.totals
    if totals.over_budget:
        text = f"Budgets held back {counted(totals.over_budget, 'URL')}."
        yield Finding("doubtful", "kept-out", text)
    if totals.traps:
        yield Finding(
            "doubtful", "kept-out", f"Trap rules kept out {counted(totals.traps, 'URL')}."
        )
    if totals.robots:
        level: Level = "doubtful" if totals.robots > totals.ok else "note"
        yield Finding(level, "kept-out", f"robots.txt kept out {counted(totals.robots, 'URL')}.")


def _shrinkage(report: Report) -> Iterator[Finding]:
    if not report.previous_run or report.state != "finished":
        return
    if not report.shrunk:
        yield Finding("good", "shrunk", "Nothing shrank since the previous run.")
    elif (row := report.shrunk[0]).of == "run":
        loss = 1 - row.now / row.before
        what = "URLs" if row.measure == "urls" else "bytes"
        text = f"It has {loss:.0%} fewer {what} than the previous run."
        yield Finding("bad" if loss > _MOST else "doubtful", "shrunk", text)
    else:
        nouns = {"seed": "seed", "host": "host", "mime": "type"}
        kinds = Counter(nouns[row.of] for row in report.shrunk)
        parts = ", ".join(counted(number, noun) for noun, number in kinds.items())
        yield Finding("doubtful", "shrunk", f"Smaller than in the previous run: {parts}.")
