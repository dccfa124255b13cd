"""A project as `scrapy startproject` makes it, and crawls in it."""

import json
import sys
from pathlib import Path
from shutil import copy

from tests.support.archive import Archive

ADDON = 'ADDONS={"archivecrawl.Addon": 100}'


class Project:
    def __init__(self, runner):
        self._work = runner
        runner.finish(runner.spawn(sys.executable, "-m", "scrapy", "startproject", "shop"))
        self.path = runner.path / "shop"
        self.archive = Archive(self.path / "jobs" / "cases")
        copy(Path(__file__).with_name("spider.py"), self.path / "shop" / "spiders")

    def spawn(self, *arguments):
        quick = ["-sDOWNLOAD_DELAY=0", "-sTELNETCONSOLE_ENABLED=0", "-sREMOTE_CONTROL_ENABLED=0"]
        command = sys.executable, "-m", "scrapy", arguments[0], *quick, *arguments[1:]
        environment = {k: v for k, v in self._work.env.items() if not k.lower().endswith("_proxy")}
        return self._work.spawn(*command, cwd=self.path, env=environment)

    def start(self, cases, *settings):
        """`cases` has the arguments of a request, by name."""
        (self.path / "cases.json").write_text(json.dumps(cases))
        return self.spawn("crawl", "cases", "-O", "items.jl", *(f"-s{each}" for each in settings))

    def crawl(self, cases, *settings, **expected):
        """The items by the names of their cases."""
        self._work.finish(self.start(cases, *settings), **expected)
        items = map(json.loads, (self.path / "items.jl").read_text().splitlines())
        return {item.pop("case"): item for item in items}

    def read(self, name):
        return json.loads((self.path / name).read_text())
