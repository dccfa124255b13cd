"""Finds the size and type of the payload that each 304 confirmed, in earlier log lines."""

from collections.abc import Sequence

from msgspec import Struct

from archivecrawl.common.overflow import SpillingDict
from archivecrawl.job.state.logs import CrawlLine, parse_crawl_line, whole_lines
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.postprocess.reports.causes import NOT_MODIFIED
from archivecrawl.postprocess.reports.logs import Deadline, lines_in_order


class ConfirmedPayload(Struct, gc=False, array_like=True):
    """The size and type of a 304's original."""

    size: int = 0
    #: Empty if no log of this job has it, as when it is in another archive.
    mime: str = ""


class ConfirmedPayloads:
    """The originals of some runs' 304s. Logs are read newest first, until all are found."""

    def __init__(self, runs: Sequence[Run], deadline: Deadline) -> None:
        self._payloads, lacking = SpillingDict(ConfirmedPayload), 0
        for line in deadline.watch(lines_in_order(runs, NOT_MODIFIED)):
            if not self._payloads.get(_key(line)):
                self._payloads.put(_key(line), ConfirmedPayload())
                lacking += 1
        last = max(run.id for run in runs)
        earlier = [run for run in all_runs(runs[0].folder) if run.id <= last]
        while lacking and earlier:
            texts = deadline.watch(whole_lines(earlier.pop().log_files("crawl"), " 200 "))
            for line in filter(None, map(parse_crawl_line, texts)):
                original = self._payloads.get(_key(line)) if line.status == 200 else None
                if original and not original.mime:
                    original.size, original.mime = line.size, line.mime
                    lacking -= 1

    def of(self, line: CrawlLine) -> ConfirmedPayload:
        """What a line stands for: itself, unless it is a 304 whose original is known."""
        original = self._payloads.get(_key(line)) if line.status == 304 else None
        return original if original and original.mime else ConfirmedPayload(line.size, line.mime)


def _key(line: CrawlLine) -> str:
    return f"{line.url} {line.digest}"
