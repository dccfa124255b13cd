"""Crawls real web applications with the default job, and with wget beside it.

A crawl must end by itself, with all of the site's content, within a number of URLs. Only the
delays are changed, and other hosts are excluded. With `-s scope.histories=true`, a wiki's old
revisions count as content.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from urllib.parse import unquote

from warcio.archiveiterator import ArchiveIterator

from benchmarks.installations.dokuwiki import dokuwiki
from benchmarks.installations.held_out import cgit, fossil
from benchmarks.installations.mediawiki import mediawiki
from benchmarks.installations.wordpress import wordpress
from benchmarks.measure import archivecrawl, environment, wget
from tests.support.crawling import ROOT

#: The most URLs that a crawl may take without hints, or with histories.
MAX_URLS = 1500
#: Each installation, and the most URLs that its default crawl may take.
INSTALLATIONS = {
    "mediawiki": (mediawiki, 200),
    "mediawiki-is": (partial(mediawiki, language="is"), 200),
    "dokuwiki": (dokuwiki, 500),
    "wordpress": (wordpress, 500),
    "fossil": (fossil, MAX_URLS),
    "cgit": (cgit, MAX_URLS),
}
_ROW = "{:14}{:14}{:7}{:>8}{:>7}{:>10}  {}"


def run(command, folder, seconds):
    """Whether the command ended by itself in that time, and how long it ran."""
    started = time.monotonic()
    with (folder / "output.txt").open("w") as output:
        options = {"cwd": folder, "stdout": output, "stderr": output, "env": environment()}
        with subprocess.Popen(command, **options) as process:
            try:
                # wget exits with 8 when any URL was a 404.
                ended = process.wait(seconds) in (0, 8)
            except subprocess.TimeoutExpired:
                ended = False
            finally:
                process.terminate()
    return ended, time.monotonic() - started


def responses(folder):
    """The URL, status and decoded body of each HTTP response in the WARCs under a folder."""
    bodies = {}
    for path in sorted(folder.rglob("*.warc.gz")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                if record.rec_type in ("response", "revisit") and record.http_headers:
                    digest = record.rec_headers["WARC-Payload-Digest"]
                    if record.rec_type == "response":
                        bodies[digest] = record.content_stream().read()
                    url = record.rec_headers["WARC-Target-URI"]
                    yield url, record.http_headers.get_statuscode(), bodies.get(digest, b"")


def missing(site, fetched, histories):
    """The site's pages, files and, if asked, old revisions that are not among the responses."""
    bodies = {unquote(url): body for url, status, body in fetched if status == "200"}
    lost = [url for url, part in site.content.items() if part not in bodies.get(url, b"")]
    old = site.history if histories else ()
    return lost + [mark.decode() for mark in old if not any(mark in b for b in bodies.values())]


def verdict(folder):
    reports = sorted(folder.glob("jobs/job/runs/*/reports/report.json"))
    return json.loads(reports[-1].read_text())["verdict"] if reports else ""


def without_hints(folder):
    """The setting that replaces each table of the built-in software.toml with an empty one."""
    tables = tomllib.loads((ROOT / "archivecrawl/extract/software.toml").read_text())
    (folder / "none.toml").write_text("".join(f"[{json.dumps(name)}]\n" for name in tables))
    return f"scope.software_files={folder / 'none.toml'}"


@contextmanager
def installed(name):
    with TemporaryDirectory() as folder, INSTALLATIONS[name][0](Path(folder)) as site:
        yield site


def trial(name, folder, options):
    """Prints a row for each crawler, and says whether ours met its target."""
    histories = "scope.histories=true" in options.settings
    target = MAX_URLS if options.no_hints or histories else INSTALLATIONS[name][1]
    settings = [*options.settings, *([without_hints(folder)] if options.no_hints else [])]
    with installed(name) as site:
        commands = {"archivecrawl": archivecrawl([site.url], *settings)}
        commands |= {} if options.no_wget else {"wget": wget([site.url])}
        for crawler, command in commands.items():
            (work := folder / crawler).mkdir()
            ended, seconds = run(command, work, options.seconds)
            fetched = list(responses(work))
            lost = missing(site, fetched, histories)
            total = len(site.content) + histories * len(site.history)
            found, how = f"{total - len(lost)} of {total}", "yes" if ended else "no"
            print(
                _ROW.format(name, crawler, how, round(seconds), len(fetched), found, verdict(work))
            )
            if crawler == "archivecrawl":
                faults = [f"lacks {' '.join(lost).replace(site.url, '/')}"] * bool(lost)
                faults += [f"took more than {target} URLs"] * (len(fetched) > target)
                faults += ["did not end by itself"] * (not ended)
                if not fetched:
                    faults = [(work / "output.txt").read_text()]
                print("".join(f"  MISSED: {fault}\n" for fault in faults), end="", flush=True)
    return not faults


def serve(name):
    with suppress(KeyboardInterrupt), installed(name) as site:
        print(f"{site.url} (process {os.getpid()})", flush=True)
        signal.pause()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(INSTALLATIONS)} (default: all)")
    add("-s", dest="settings", action="append", default=[], metavar="KEY=VALUE", help="a job key")
    add("--no-wget", action="store_true", help="leave wget out")
    add("--no-hints", action="store_true", help="crawl with software.toml emptied")
    add("--seconds", type=float, default=180, help="stop each crawl after this long (default: 180)")
    add("--keep", type=Path, metavar="DIR", help="leave each crawl in a new folder under this one")
    add("--serve", choices=INSTALLATIONS, metavar="NAME", help="only run this, until interrupted")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in INSTALLATIONS]:
        parser.error(f"no installation is called {unknown[0]}")
    # SIGTERM unwinds as Ctrl-C does, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if options.serve:
        return serve(options.serve)
    print(_ROW.format("site", "crawler", "ended", "seconds", "URLs", "content", "verdict"))
    with TemporaryDirectory() as scratch:
        parent = (options.keep or Path(scratch)).resolve()
        parent.mkdir(parents=True, exist_ok=True)
        passed = [
            trial(name, Path(mkdtemp(prefix=f"{name}.", dir=parent)), options)
            for name in options.names or INSTALLATIONS
        ]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
