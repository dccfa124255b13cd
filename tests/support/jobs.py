"""Jobs and scopes that exist only in memory."""

from pathlib import Path

from archivecrawl.job.config.layers import layer_from_toml
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.seeds.reader import read_seeds
from archivecrawl.scope.policy import build_scope


def job_from(toml="", folder=Path("nowhere")):
    return Job(JobFolder(folder), own=layer_from_toml(toml, "job.toml"))


def scope_from(seeds, toml="", folder=Path("nowhere")):
    """`toml` is what goes under [scope]."""
    problems = []
    lines = list(read_seeds(seeds.splitlines(), "seeds", problems.append))
    assert not problems
    return build_scope(job_from(f"[scope]\n{toml}", folder), lines)


def scope_log(result):
    """The rule that kept each URL out."""
    rows = [line.split(" ", 4) for line in (result.runs[-1] / "scope.log").read_text().splitlines()]
    rules = {row[1]: row[4] for row in rows}
    assert len(rules) == len(rows)
    return rules
