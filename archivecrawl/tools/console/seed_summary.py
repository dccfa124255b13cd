"""A job's first seeds and their number, for its overview."""

from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.job.seeds.reader import ignore, seed_urls

_SEEDS_SHOWN = 5
#: A longer list takes too long to read for every visit.
_MAX_BYTES_READ = 2_000_000


class SeedSummary(NamedTuple):
    """What the overview says of the seeds."""

    first: list[str]
    #: None if the list is too long to count.
    total: int | None


def seed_summary(folder: JobFolder) -> SeedSummary | None:
    """None if the job has a mistake, which its Seeds or Settings page shows."""
    path = folder.seeds_file
    if path.is_symlink() or (path.exists() and path.stat().st_size > _MAX_BYTES_READ):
        return SeedSummary([], None)
    try:
        seeds = list(dict.fromkeys(seed_urls(load_job(folder.path).seeds(ignore))))
    except JobError:
        return None
    return SeedSummary([hide_passwords(seed) for seed in seeds[:_SEEDS_SHOWN]], len(seeds))
