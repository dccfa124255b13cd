"""Judges a report: lists its findings, and gives the crawl a verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator

from archivecrawl.common.stand_ins.kinds import KINDS, NOT_THE_SITE, SOFT_404
from archivecrawl.common.units import counted, size
from archivecrawl.postprocess.reports.model import Finding, Level, Report, Verdict
from archivecrawl.postprocess.reports.text import ALLOW_ACTIONS, TRUST_CERTIFICATE, percent

_LEVELS: tuple[Level, ...] = ("bad", "doubtful", "good", "note")
#: Every large site has dead links, so errors give cause for doubt only above this share.
_DOUBTFUL_SHARE = 0.05
_BAD_SHARE = 0.5
_ERRORS = ("error", "failure", NOT_THE_SITE + SOFT_404)
_HOSTS_NAMED = 3
_HEADLINES = {
    "good": "looks good",
    "doubtful": "needs a look",
    "bad": "went wrong",
}


def judge(report: Report, more: Iterable[Finding] = ()) -> tuple[Verdict, list[Finding]]:
    """`more` are findings from outside the report."""
    checks = (
        *(_state, _replay, _renders, _seeds, _stand_ins, _embeds),
        *(_problems, _kept_out, _found_hosts, _shrinkage, _losses),
    )
    return with_verdict([*(finding for check in checks for finding in check(report)), *more])


def with_verdict(findings: list[Finding]) -> tuple[Verdict, list[Finding]]:
    """The verdict is that of the worst finding, which comes first."""
    findings = sorted(findings, key=lambda finding: _LEVELS.index(finding.level))
    worst = findings[0].level
    return "good" if worst == "note" else worst, findings


def headline(report: Report) -> str:
    is_over = report.state in ("finished", "failed") or report.verdict == "bad"
    subject = "This crawl, with its patches," if report.patch else "This crawl"
    return f"{subject} {_HEADLINES[report.verdict] if is_over else 'is not finished'}"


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
    if report.state == "finished" and not report.totals.ok:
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

    failed, parked = outcomes["failed"], outcomes["parked"]
    level: Level = "bad" if failed + parked >= total * _BAD_SHARE else "doubtful"
    if failed:
        yield Finding(level, "seeds", f"{share(failed)} failed.")
    if parked:
        yield Finding(level, "seeds", f"{share(parked)} led to a parked domain.")
    if waiting := outcomes["not tried"]:
        yield Finding("doubtful", "seeds", f"{counted(waiting, 'seed')} not yet tried.")
    if diverted := outcomes["diverted"]:
        text = f"{share(diverted)} redirected temporarily out of the scope, and led no further."
        yield Finding("doubtful", "seeds", text)
    if moved := outcomes["redirected"]:
        yield Finding("note", "seeds", f"{share(moved)} redirected.")
    if taken_down := outcomes["taken down"]:
        yield Finding("note", "seeds", f"{share(taken_down)} led to a URL that is taken down.")
    if total and not (failed or parked or waiting or diverted or taken_down):
        yield Finding("good", "seeds", "Every seed was captured.")


def _stand_ins(report: Report) -> Iterator[Finding]:
    """A finding for each kind. Soft 404s bear on the verdict as errors, like other dead links."""
    for kind, (noun, advice) in KINDS.items() if report.totals.stand_ins else ():
        urls, hosts = 0, 0
        named = []
        for group in report.problems:
            if group.kind == NOT_THE_SITE + kind:
                urls, hosts = urls + group.urls, hosts + 1
                named += [group.host] if hosts <= _HOSTS_NAMED else []
        if not urls:
            continue
        others = f" and {counted(hosts - len(named), 'other host')}" if hosts > len(named) else ""
        text = f"{', '.join(named)}{others} gave {noun} in place of {counted(urls, 'URL')}."
        level: Level = "bad" if urls > _BAD_SHARE * (urls + report.totals.ok) else "doubtful"
        yield Finding("note" if kind == SOFT_404 else level, "problems", f"{text} {advice}")


def _embeds(report: Report) -> Iterator[Finding]:
    if missing := report.totals.missing_embeds:
        text = f"{counted(missing, 'embed')} missing: pages may not look as they did."
        yield Finding("doubtful", "embeds", text)
    elif report.totals.ok and report.state == "finished":
        yield Finding("good", "embeds", "No embed is missing.")


def _problems(report: Report) -> Iterator[Finding]:
    totals = report.totals
    errors = sum(group.urls for group in report.problems if group.kind in _ERRORS)
    sound = totals.ok
    if hosts := report.unverified:
        which = hosts[0] + (f" and {counted(len(hosts) - 1, 'other host')}" if hosts[1:] else "")
        text = f"A secret was withheld from {which}, as a certificate could not be verified."
        yield Finding("doubtful", "problems", f"{text} {TRUST_CERTIFICATE}")
    if errors:
        share = errors / (errors + sound)
        level: Level = (
            "bad" if share > _BAD_SHARE else "doubtful" if share > _DOUBTFUL_SHARE else "note"
        )
        text = f"{counted(errors, 'URL')} failed or gave an HTTP error ({share:.1%})."
        yield Finding(level, "problems", text)
    if diverted := sum(group.urls for group in report.problems if group.kind == "diverted"):
        most = next(group for group in report.problems if group.kind == "diverted")
        text = (
            f"{counted(diverted, 'URL')} redirected to a common page, as during maintenance. "
            f"On {most.host}, {most.urls:,} diverted: {most.reason}"
        )
        yield Finding(
            "doubtful" if diverted > _DOUBTFUL_SHARE * sound else "note", "problems", text
        )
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
    if totals.left:
        text = f"{counted(totals.left, 'URL')} left, as tools or as bringing nothing new."
        yield Finding("note", "shapes", text)
    if totals.robots:
        level: Level = "doubtful" if totals.robots > totals.ok else "note"
        yield Finding(level, "kept-out", f"robots.txt kept out {counted(totals.robots, 'URL')}.")
    if totals.left_alone:
        reasons = ", ".join(f"{row.urls:,} {row.reason}" for row in report.left_alone)
        text = f"{counted(totals.left_alone, 'URL')} left alone, so as not to change the site"
        yield Finding("note", "left-alone", f"{text} ({reasons}). {ALLOW_ACTIONS}")


def _found_hosts(report: Report) -> Iterator[Finding]:
    if report.found_hosts:
        text = f"{counted(len(report.found_hosts), 'host')} found by language, or by a site's move."
        yield Finding("note", "found-hosts", text)


def _shrinkage(report: Report) -> Iterator[Finding]:
    if not report.previous_run or report.state != "finished":
        return
    if not report.shrunk:
        if not report.lost:
            yield Finding("good", "shrunk", "Nothing shrank since the previous run.")
    elif (row := report.shrunk[0]).of == "run":
        loss = 1 - row.now / row.before
        what = "URLs" if row.measure == "urls" else "bytes"
        text = f"It has {percent(loss)} fewer {what} than the previous run."
        yield Finding("bad" if loss > _BAD_SHARE else "doubtful", "shrunk", text)
    else:
        nouns = {"seed": "seed", "host": "host", "mime": "type"}
        kinds = Counter(nouns[row.of] for row in report.shrunk)
        parts = ", ".join(counted(number, noun) for noun, number in kinds.items())
        yield Finding("doubtful", "shrunk", f"Smaller than in the previous run: {parts}.")


def _losses(report: Report) -> Iterator[Finding]:
    if not report.lost:
        return
    amount = f"{size(sum(row.bytes for row in report.lost))}, {percent(report.lost_share)}"
    text = f"{counted(len(report.lost), 'URL')} of the previous run not captured now"
    # A living site drops pages as it adds others. Whether it shrank in all is checked separately.
    level: Level = "doubtful" if report.lost_share > _BAD_SHARE else "note"
    yield Finding(level, "lost", f"{text} ({amount} of its bytes).")
