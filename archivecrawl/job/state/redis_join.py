"""Decides whether this worker joins, resumes or replaces the run stored in Redis.

Redis knows a run only by its job's name, so that run may be older or newer than the folder's, or
belong to another job of the same name.
"""

import glob
import json
from contextlib import closing
from typing import TYPE_CHECKING

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import Job
from archivecrawl.job.seeds.reader import ignore
from archivecrawl.job.state.launch import forget_settings
from archivecrawl.job.state.layout import ledger_path, worker_directories, worker_lock_file
from archivecrawl.job.state.ledger import Ledger
from archivecrawl.job.state.lock import is_locked
from archivecrawl.job.state.patches import crawl_and_patches
from archivecrawl.job.state.runs import Run

if TYPE_CHECKING:
    from archivecrawl.job.state.redis_run import RedisRun, RedisRunState


def choose_run_action(
    job: Job, wanted: str, latest: Run, theirs: "RedisRunState", shared: "RedisRun"
) -> str:
    """Returns "new", "resume" or "" in place of `wanted`. The caller holds the launch lock."""
    resumes = wanted == "resume" or (not wanted and not latest.is_finished)
    if resumes and not latest.is_shared:
        raise JobError(
            f"The latest run of {job.folder.path} is outside Redis. Unset frontier.redis to resume "
            "it, or use --new."
        )
    crawl = crawl_and_patches(latest)[0]
    if theirs.run < crawl.id:
        if resumes:
            raise shared.gone()
        if theirs.is_idle and not (wanted or Run(job.folder, theirs.run).path.exists()):
            raise JobError(
                f"Redis has an unfinished run of a job called {job.folder.name}, which this folder "
                "never took part in. Finish it from the folder that began it, use --new to abandon "
                "it, or use another name for this job."
            )
        return "new"
    if theirs.run == crawl.id:
        _refuse_copy(crawl, shared)
    is_over = theirs.run > crawl.id or (theirs.is_finished and not wanted)
    if is_over and job.recalled:
        forget_settings(crawl, job.recalled)
        raise JobError(
            f"Other workers have ended run {latest.id}, and the next would inherit its command "
            f"line: {', '.join(job.recalled)}. Start again, with those that you still want."
        )
    return wanted


def is_inherited(job: Job, theirs: "RedisRunState", shared: "RedisRun") -> bool:
    """Whether other folders began the run and left it. Refuses another job's run."""
    if not theirs.is_idle or Run(job.folder, theirs.run).path.exists():
        return False
    pooled = shared.seed_count()
    if pooled and _has_other_seeds(job, pooled, shared):
        raise JobError(
            f"Redis has an unfinished run of a job called {job.folder.name}, with other seeds. "
            "Use --resume to join it, --new to abandon it, or another name for this job."
        )
    return bool(pooled)


def _has_other_seeds(job: Job, pooled: int, shared: "RedisRun") -> bool:
    """A job with no seeds takes any. Of millions of seeds, only their hashes are held."""
    own = len({hash(line) for line in job.seeds(ignore)})
    return bool(own) and (own != pooled or any(shared.unknown_seeds(job.seeds(ignore))))


def _refuse_copy(run: Run, shared: "RedisRun") -> None:
    """Refuses a copy of a live folder, whose partial WARC would get the whole WARC's name."""
    folder = run.folder
    for name in (directory.name for directory in worker_directories(folder)):
        is_open = any(folder.warcs.glob(f"*-{glob.escape(name)}.warc.gz.open"))
        if not is_open or is_locked(worker_lock_file(folder, name)):
            continue
        if (count := shared.checkpoints_of(name)) and count > _checkpoints_of(run, name):
            raise JobError(
                f"{folder.path} is a copy, made while {name} was crawling. To add a machine, give "
                "it job.toml and its files alone. If this is a backup, and the folder that went on "
                "is lost, run `archivecrawl recover` first."
            )


def _checkpoints_of(run: Run, worker: str) -> int:
    with closing(Ledger(ledger_path(run.folder, worker), run.folder.path)) as ledger:
        changes = ledger.get(run.state_key("frontier")) or b"{}"
    return int(json.loads(changes.partition(b"\n")[0]).get("number", 0))
