"""Follows a simulated newspaper for four days: `python -m benchmarks.news_simulation`.

It has 300 older stories and publishes two an hour. Every tenth is corrected after five hours. The
host allows a request every 30 seconds.
"""

import tempfile
from pathlib import Path
from statistics import median

from tests.support.frontier_driver import make_job
from tests.support.newspaper import Newspaper, crawl, news_job, waits

_DAYS = 4
_BY_BYTES = 'revisit.compare = "bytes"\n'
_JOBS = {
    "bytes, default intervals": (make_job, _BY_BYTES + 'frontier.order = "revisit"'),
    "bytes, the profile's intervals": (
        news_job,
        _BY_BYTES + "revisit.poll = 0\nrevisit.retire_after = 0",
    ),
    "the news profile": (news_job, ""),
}


def main():
    for name, (make, toml) in _JOBS.items():
        paper = Newspaper(archive=300, every=1800)
        paper.corrections = {n: paper.published(n) + 5 * 3600 for n in range(300, 470, 10)}
        with tempfile.TemporaryDirectory() as folder:
            job = make(Path(folder), toml, politeness={"min_delay": 30})
            fetches, queued = crawl(paper, job, _DAYS * 86400)
        delays = waits(paper, fetches)
        wasted = [fetch.path for fetch in fetches if not fetch.is_useful]
        polls = sum(path in ("/", "/feed") for path in wasted)
        print(
            f"{name}: {len(delays)} new stories, after {median(delays) / 60:.1f} minutes "
            f"(at worst {max(delays) / 60:.0f}); {len(fetches):,} fetches, with nothing new in "
            f"{len(wasted) - polls:,} of articles and pictures and {polls:,} of the front page "
            f"and the feed; {queued:,} URLs queued"
        )


if __name__ == "__main__":
    main()
