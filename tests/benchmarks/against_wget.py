"""Crawls three sites beside wget: `python -m tests.benchmarks.against_wget [SITE...]`."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks import workloads
from tests.benchmarks.measure import archivecrawl, side_by_side, wget
from tests.support.archive import successes

#: Each site, and how many times as fast as wget we mean to be on it.
SITES = {
    "python": (workloads.python_docs, 2),
    "postgresql": (workloads.postgresql_docs, None),
    "web": (workloads.synthetic_web, 1),
}
MAX_MEMORY = 200_000_000


def compare(name, repeats):
    """Prints a row of the table, and returns whether the targets were met."""
    site, target = SITES[name]
    with TemporaryDirectory() as temporary, site(directory := Path(temporary)) as seeds:
        commands = {"wget": wget(seeds), "ours": archivecrawl(seeds)}
        theirs, ours = side_by_side(commands, directory, repeats).values()
        expected, got = (successes((directory / who).rglob("*.warc.gz")) for who in commands)
    assert expected.items() <= got.items(), "wget archived something that we did not"
    ratio = theirs.seconds / ours.seconds
    print(
        f"| {name} | {len(got):,} | {theirs.seconds:.2f} s | {ours.seconds:.2f} s | {ratio:.2f} "
        f"| {target or ''} | {ours.memory / 1e6:.0f} MB | {ours.written / theirs.written:.2f} |",
        flush=True,
    )
    return ratio >= (target or 0) and ours.memory < MAX_MEMORY


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=list(SITES), help=", ".join(SITES))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Site | 200s | wget | Ours | Times as fast | Target | Memory | WARC size to wget's |")
    print("|---|---|---|---|---|---|---|---|")
    met = [compare(name, options.repeats) for name in options.sites]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
