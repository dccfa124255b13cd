"""A patch run's `patch.json`: what it repairs, and how well pages replay before and after."""

import msgspec

from archivecrawl.job.state.database import damaged
from archivecrawl.job.state.files import replacing
from archivecrawl.job.state.runs import Run, all_runs


class Wholeness(msgspec.Struct):
    pages: int = 0
    #: Those whose every request the archive can answer.
    whole: int = 0
    #: The distinct requests that it cannot.
    missing: int = 0

    @property
    def share(self) -> str:
        """Rounded down, so that 100% means all."""
        return f"{self.whole * 1000 // self.pages / 10:g}%" if self.pages else "-"

    def __str__(self) -> str:
        return f"{self.whole:,} of {self.pages:,} ({self.share})"


class Account(msgspec.Struct):
    #: The run that it repairs.
    of: str
    #: Without one, only the embeds that the extractors found are looked for.
    with_browser: bool
    #: Not if that run ended at a limit, which the patch would otherwise carry it past.
    follows_links: bool = True
    rounds: int = 0
    before: Wholeness | None = None
    after: Wholeness | None = None


def read_account(run: Run) -> Account | None:
    try:
        return msgspec.json.decode(run.patch_file.read_bytes(), type=Account)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise damaged(run.patch_file, error) from None


def write_account(run: Run, account: Account) -> None:
    with replacing(run.patch_file) as file:
        file.write(msgspec.json.encode(account))


def crawl_and_patches(run: Run) -> list[Run]:
    """A crawl and all of its patches. Given a patch, the list ends with that one."""
    account = read_account(run)
    crawl = Run(run.folder, account.of) if account else run
    later = (other for other in all_runs(run.folder) if other.id > crawl.id)
    patches = [other for other in later if (its := read_account(other)) and its.of == crawl.id]
    return [crawl, *(patch for patch in patches if not account or patch.id <= run.id)]
