"""One of the processes that `--workers` starts."""

import asyncio
import json
import signal
import sys

# Until Scrapy takes over the signals, a Ctrl-C is for the supervisor to pass on.
signal.signal(signal.SIGINT, signal.SIG_IGN)


def main() -> int:
    settings = json.loads(sys.stdin.buffer.readline())

    from scrapy import signals

    from archivecrawl.cli import supervisor
    from archivecrawl.cli.crawling import build_crawler, final_status
    from archivecrawl.control.process import run_to_end
    from archivecrawl.errors import JobError
    from archivecrawl.state.worker import Worker

    process, crawler = build_crawler(settings)

    def stop() -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        Worker.of(crawler).stop("shutdown")

    def watch_supervisor() -> None:
        asyncio.get_running_loop().add_reader(sys.stdin, stop)

    crawler.signals.connect(watch_supervisor, signals.engine_started)
    try:
        run_to_end(process, crawler, {})
    except JobError as error:
        print(f"Error: {error}", file=sys.stderr)
        return supervisor.BAD_JOB
    codes = {"finished": supervisor.FINISHED, "stopped": supervisor.STOPPED}
    return codes.get(final_status(crawler).state, supervisor.FAILED)


if __name__ == "__main__":
    sys.exit(main())
