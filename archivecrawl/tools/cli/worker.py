"""One of the processes that `--workers` starts."""

import asyncio
import gc
import json
import sys

from archivecrawl.common.errors import JobError
from archivecrawl.tools.cli import supervisor


def work() -> int:
    # Imports make many objects and no garbage. The crawl switches collection on again.
    gc.disable()
    from scrapy import signals

    from archivecrawl.crawl.process import run_to_end
    from archivecrawl.runtime.context import CrawlContext
    from archivecrawl.tools.cli.crawling import build_crawler, final_status

    process, crawler = build_crawler(json.loads(sys.stdin.buffer.readline()))

    def stop() -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        CrawlContext.of(crawler).control.stop("shutdown")

    def watch_supervisor() -> None:
        asyncio.get_running_loop().add_reader(sys.stdin, stop)

    crawler.signals.connect(watch_supervisor, signals.engine_started)
    run_to_end(process, crawler, {})
    codes = {"finished": supervisor.FINISHED, "stopped": supervisor.STOPPED}
    return codes.get(final_status(crawler).state, supervisor.FAILED)


if __name__ == "__main__":
    try:
        sys.exit(work())
    except JobError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(supervisor.BAD_JOB)
