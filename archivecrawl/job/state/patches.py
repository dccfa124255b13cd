"""A patch run's `patch.json`: what it repairs, and how well pages replay before and after."""

import msgspec

from archivecrawl.job.state.database import damaged
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.runs import Run, all_runs


class ReplayCoverage(msgspec.Struct):
    """How many pages replay completely from the archive."""

    pages: int = 0
    #: Pages whose every request the archive can answer.
    whole: int = 0
    #: The distinct requests that the archive cannot answer.
    missing: int = 0

    @property
    def share(self) -> str:
        """Rounded down, so that 100% means all."""
        return f"{self.whole * 1000 // self.pages / 10:g}%" if self.pages else "-"

    def __str__(self) -> str:
        return f"{self.whole:,} of {self.pages:,} ({self.share})"


class PatchState(msgspec.Struct):
    """The content of `patch.json`."""

    #: The run that the patch repairs.
    of: str
    #: Without a browser, only the embeds that the extractors found are looked for.
    with_browser: bool
    #: False if the repaired run ended at a limit, which links would carry it past.
    follows_links: bool = True
    #: Whether it examines only the pages that QA opened, and retries no other failures.
    only_qa: bool = False
    rounds: int = 0
    before: ReplayCoverage | None = None
    after: ReplayCoverage | None = None


def read_patch_state(run: Run) -> PatchState | None:
    try:
        return msgspec.json.decode(run.patch_file.read_bytes(), type=PatchState)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise damaged(run.patch_file, error) from None


def write_patch_state(run: Run, patch_state: PatchState) -> None:
    with atomic_write(run.patch_file) as file:
        file.write(msgspec.json.encode(patch_state))


def crawl_and_patches(run: Run) -> list[Run]:
    """A crawl and all of its patches. Given a patch, the list ends with that patch."""
    patch_state = read_patch_state(run)
    crawl = Run(run.folder, patch_state.of) if patch_state else run
    later = (other for other in all_runs(run.folder) if other.id > crawl.id)
    patches = [other for other in later if (its := read_patch_state(other)) and its.of == crawl.id]
    return [crawl, *(patch for patch in patches if not patch_state or patch.id <= run.id)]
