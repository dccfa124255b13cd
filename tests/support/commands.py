"""Commands that need no process of their own, and a spider of another project's."""

import sys

from click.testing import CliRunner

from archivecrawl.tools.cli import main

_SPIDER = """
import scrapy

class Guest(scrapy.Spider):
    name = "job"
    custom_settings = {{"ADDONS": {{"archivecrawl.Addon": 100}}, "TELNETCONSOLE_ENABLED": False}}

    async def start(self):
        for arguments in {requests!r}:
            yield scrapy.Request(**arguments, dont_filter=True)

    def parse(self, response):
        pass
"""


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout + result.stderr


def start_guest(runner, requests):
    spider = runner.write("guest.py", _SPIDER.format(requests=requests))
    options = ["-s", "REMOTE_CONTROL_ENABLED=0", "-s", "ARCHIVE_DEDUP_ENABLED=true"]
    return runner.spawn(sys.executable, "-m", "scrapy", "runspider", spider, *options)
