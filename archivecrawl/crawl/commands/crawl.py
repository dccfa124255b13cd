"""`scrapy crawl`, with an exit code that says whether the crawl failed."""

import argparse
import logging

from scrapy.commands import crawl
from scrapy.exceptions import UsageError

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.controller import Controller
from archivecrawl.crawl.process import run_to_end


class Command(crawl.Command):
    """Scrapy's command, which exits with 2 for a bad job and with 1 for a failed crawl."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise UsageError("Give the name of one spider.")
        assert self.crawler_process
        crawler = self.crawler_process.create_crawler(args[0])
        try:
            run_to_end(self.crawler_process, crawler, opts.spargs)
        except JobError as error:
            logging.getLogger("archivecrawl").error("%s", error)
            self.exitcode = 2
            return
        controller = crawler.get_extension(Controller)
        failed = controller and controller.status.state == "failed"
        self.exitcode = int(bool(failed or self.crawler_process.bootstrap_failed))
