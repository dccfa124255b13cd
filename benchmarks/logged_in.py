"""Crawls a real DokuWiki and a real WordPress as their administrators, for up to two minutes each.

Each site must be unchanged, no secret may be stored, and the package must open in ReplayWeb.page.
Arguments that start with -s go to the crawl. Screenshots are left in the current folder.
"""

import json
import re
import sys
import zlib
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from benchmarks.installations.dokuwiki import dokuwiki
from benchmarks.installations.site import PASSWORD
from benchmarks.installations.wordpress import wordpress
from tests.support.crawling import CrawlRunner
from tests.support.replaywebpage import replaywebpage

#: A header with a cookie's value, and the logins that the two programs keep in cookies.
_SESSION = re.compile(rb"^(?:set-)?cookie: [^=\r]+=(?!\*\*\*|;)|keeper%7C\d+|a2VlcGVy", re.I | re.M)


def unpacked(data):
    while data.startswith(b"\x1f\x8b"):
        member = zlib.decompressobj(31)
        yield member.decompress(data)
        data = member.unused_data
    yield data


def stored(runner):
    """The content of each WARC and index, in the job's folder and in its package."""
    files = {path.name: path.read_bytes() for path in runner.job.glob("[wi]*/*")}
    with ZipFile(runner.path / "job.wacz") as package:
        files |= {name: package.read(name) for name in package.namelist()}
    return {name: b"".join(unpacked(data)) for name, data in files.items()}


def trial(site, runner, name):
    admin = site.administration
    fields = ", ".join(f"{key} = {json.dumps(value)}" for key, value in admin.login_fields.items())
    toml = f"""
        limits.seconds = 120
        scope.exclude = ['^https?://(?!127\\.0\\.0\\.1:)']
        fetch.logins = [{{ url = "{admin.login_url}", fields = {{ {fields} }} }}]"""
    before = admin.data()
    result = runner.finish(runner.start(site.url, *sys.argv[1:], toml=toml), code=None, seconds=300)
    after = admin.data()
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    runner.run("package", "job")
    leaks = [
        file
        for file, data in stored(runner).items()
        if PASSWORD.encode() in data or _SESSION.search(data)
    ]
    with replaywebpage(runner.path / "job.wacz") as viewer:
        text = viewer.go(site.url)
        viewer.screenshot(f"{name}.png")
    log = result.log()
    left = Counter(line.annotations for line in log if line.status == -5001)
    print(f"{name}: {sum(line.status == 200 for line in log)} captured, left {dict(left)}")
    print(f"  changed: {changed}\n  secrets in: {leaks}\n  alerts: {result.alerts()!r}")
    # Both programs greet the administrator by name.
    is_replayed = "keeper" in text.lower() and "gannet" in text.lower()
    print(f"  replays as the administrator saw it: {is_replayed}")
    return is_replayed and not (changed or leaks)


def main():
    passed = []
    for software in (dokuwiki, wordpress):
        with TemporaryDirectory() as folder, software(Path(folder), private=True) as site:
            passed.append(trial(site, CrawlRunner(Path(folder) / "work"), software.__name__))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
