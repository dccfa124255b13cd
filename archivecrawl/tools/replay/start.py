"""The URL at which a replay starts."""

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import resolve
from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.seeds.reader import seed_urls
from archivecrawl.job.state.logs import crawl_lines
from archivecrawl.job.state.runs import all_runs


def checked_url(text: str) -> str:
    """The URL that a reader means, who may have left its scheme out."""
    text = text.strip()
    url = resolve(text if "://" in text else f"http://{text}")
    if not (url and url.startswith(("http://", "https://", "ftp://"))):
        raise JobError(f"{text[:200]!r} is not a URL that can be replayed.")
    return url


def first_url(folder: JobFolder) -> str:
    """Where to begin: the newest run's first seed that was answered, or else any such URL."""
    for run in reversed([run for run in all_runs(folder) if not run.is_patch]):
        logged = (line.url for line in crawl_lines(run) if not line.hops.endswith("P"))
        for urls in (seed_urls(run.seeds()), logged):
            if url := next((url for url in urls if captures_of(folder, url)), None):
                return url
    raise JobError(f"None of the seeds of {folder.name} was captured. Name a URL to replay.")
