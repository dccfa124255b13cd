"""Chooses the WARCs of a package, and filters those that have withheld captures."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.records import OPEN
from archivecrawl.job.archive.captures import run_of
from archivecrawl.job.archive.manifest import read_manifest
from archivecrawl.job.archive.takedowns import UrlSet
from archivecrawl.job.archive.uploads import only_in_storage, require_local
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.patches import crawl_and_patches
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.tools.rewrite.plan import RewritePlan
from archivecrawl.tools.rewrite.warcs import extract_captures, rewrite_warc

_ADVICE = "Stop the crawl or, after a crash, run `archivecrawl recover`."


class Contents(NamedTuple):
    """What goes into a package, in any format."""

    job: JobFolder
    runs: list[Run]
    #: Has the WARCs and indexes as they are to be packed: the job, or a folder laid out like it.
    source: JobFolder
    #: The names of the runs' own WARCs.
    names: list[str]
    #: The names of the WARCs with originals from other runs, and of the job's that they are from.
    originals: dict[str, str]
    #: The SHA-256 that a WARC must have, by its name.
    digests: Mapping[str, str]
    #: What the package lacks, for the operator.
    warnings: list[str]

    @property
    def warcs(self) -> list[Path]:
        return [self.source.warcs / name for name in (*self.originals, *self.names)]

    @property
    def indexes(self) -> list[Path]:
        return [self.source.index_of(warc.name) for warc in self.warcs]


def choose_contents(job: JobFolder, run: Run | None) -> Contents:
    """The finished WARCs of every run, or of one crawl with its patches."""
    every_run = all_runs(job)
    runs = crawl_and_patches(run) if run else every_run

    def chosen(names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if not run or run_of(name, every_run) in runs)

    require_local(job, chosen(only_in_storage(job)))
    names = chosen(path.name for path in job.warcs.glob("*.warc.gz"))
    still_open = len(chosen(path.name for path in job.warcs.glob(f"*{OPEN}")))
    digests = read_manifest(job)
    gone = len(chosen(digests.keys() - set(names)))
    warnings = []
    if still_open:
        warnings.append(f"WARCs left out because they are still open: {still_open}. {_ADVICE}")
    if gone:
        warnings.append(
            f"WARCs left out because they are no longer in {job.warcs}: {gone}. "
            "Revisits of their records will not replay from the package."
        )
    if not names:
        advice = _ADVICE if still_open else f"Bring them back into {job.warcs}." * bool(gone)
        raise JobError(f"{(run or job).path} has no finished WARC. {advice}".strip())
    contents = Contents(job, runs, job, names, {}, digests, warnings)
    if missing := [index for index in contents.indexes if not index.exists()]:
        raise JobError(f"{missing[0]} is missing. `archivecrawl recover` writes it again.")
    return contents


@contextmanager
def filtered(contents: Contents, withheld: UrlSet, scratch: Path) -> Iterator[Contents]:
    """The contents without what is withheld, and with the originals that they need from other runs.

    New WARCs are written in `scratch`. The links to them and to the unchanged ones are in the
    system's temporary folder, since a package may go to a disk that has no links.
    """
    job = contents.job
    is_part = contents.runs != all_runs(job)
    if not (withheld or is_part):
        yield contents
        return
    plan = RewritePlan(job, contents.names, lambda url: url in withheld, bring_originals=is_part)
    require_local(job, {name for name, _ in plan.needed()})
    digests, originals = dict(contents.digests), {}
    with TemporaryDirectory(prefix="archivecrawl-package-") as directory:
        source = JobFolder(Path(directory))
        source.warcs.mkdir()
        source.indexes.mkdir()
        source.runs.symlink_to(job.runs.absolute())

        def link(warc: Path, index: Path) -> None:
            (source.warcs / warc.name).symlink_to(warc.absolute())
            source.index_of(warc.name).symlink_to(index.absolute())

        for name in contents.names:
            files = job.warcs / name, job.index_of(name)
            if name in plan.changes:
                files = scratch / name, scratch / files[1].name
                digests[name] = rewrite_warc(plan, name, *files).sha256
            link(*files)
        for whole, offsets in plan.needed():
            # Under the whole WARC's name, it would replace that where packages are put together.
            name = f"{whole.removesuffix('.warc.gz')}-for-{contents.runs[-1].id}.warc.gz"
            files = scratch / name, scratch / job.index_of(name).name
            digests[name] = extract_captures(job, whole, offsets, *files).sha256
            originals[name] = whole
            link(*files)
        yield contents._replace(source=source, originals=originals, digests=digests)
