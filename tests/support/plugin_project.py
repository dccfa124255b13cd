"""Somebody else's Scrapy project."""

import json
import sys


class Project:
    def __init__(self, runner, spiders, **settings):
        self._work = runner
        settings = {"SPIDER_MODULES": ["theirs"], "LOG_LEVEL": "INFO"} | settings
        # Neither may listen on a port.
        settings |= {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
        runner.write("scrapy.cfg", "[settings]\ndefault = their_settings\n")
        runner.write("their_settings.py", "".join(f"{k} = {v!r}\n" for k, v in settings.items()))
        runner.write("theirs.py", RECORD + spiders)

    def start(self, spider, *arguments):
        return self._work.spawn(sys.executable, "-m", "scrapy", "crawl", spider, *arguments)

    def crawl(self, spider, *arguments, **expected):
        return self._work.finish(self.start(spider, *arguments), **expected)

    def run(self, *arguments):
        """Any `scrapy` command."""
        return self._work.finish(self._work.spawn(sys.executable, "-m", "scrapy", *arguments))

    def recorded(self):
        """What the spider passed to `record`, which no kill can lose."""
        path = self._work.path / "recorded.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


RECORD = """
import json
import scrapy

def record(*values):
    with open("recorded.jsonl", "a") as file:
        file.write(json.dumps(values) + "\\n")
"""
