"""Puts a URL to a job's scope and filters, as a crawl would."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.processors.filters import Filter, before_response
from archivecrawl.items import Capture, Entry
from archivecrawl.job.config.check import check
from archivecrawl.job.job import Job
from archivecrawl.job.state.amendments import Amendment
from archivecrawl.job.state.runs import Run
from archivecrawl.rules import Subject
from archivecrawl.scope.address_lookup import Locator
from archivecrawl.scope.policy import UNLOCATED, build_scope
from archivecrawl.tools.why.model import Verdict


def verdict_of(
    entry: Entry, job: Job, seeds: Iterable[str], amendments: Iterable[Amendment]
) -> Verdict:
    scope = build_scope(job, seeds)
    for amendment in amendments:
        scope.amend(amendment)
    subject = Subject.of_entry(entry)
    if scope.judge(subject) == UNLOCATED:
        # In a thread, since the caller may have an event loop of its own.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, Locator(scope).locate([entry.url, entry.via])).result()
    decision = scope.judge(subject)
    capture = Capture(entry, job.config_for(entry.url))
    if decision.accepted and Filter(["fetch"], job.folder, before_response).rejects(capture):
        return Verdict(False, capture.annotations[-1])
    return Verdict(*decision)


def as_run(job: Job, run: Run) -> Job:
    """The job with the scope and filters that a run had, from its command line too."""
    if not (table := run.settings()):
        return job
    layer, problems = check({key: table[key] for key in table.keys() & {"scope", "filters"}})
    if problems:
        raise JobError(f"{run.settings_file}: {problems[0].key}: {problems[0].cause}")
    others = {key: value for key, value in job.settings.items() if key not in layer}
    return replace(job, profile={}, project={}, own=others | layer, command_line={})
