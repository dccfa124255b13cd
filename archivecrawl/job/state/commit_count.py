"""A copy, kept outside `state/`, of how many commits a worker's ledger has made.

After a crash, files are cut back to the ledger. A ledger that was restored from a backup looks just
the same, but cutting would destroy all later work. Such a ledger has a lower count than the copy.
"""

import glob
import os
from contextlib import suppress
from pathlib import Path

from archivecrawl.job.folder import JobFolder


def last_count(folder: JobFolder, worker: str) -> int:
    texts = (path.read_bytes() for path in folder.runs.glob(f"*/.commits.{glob.escape(worker)}"))
    return max((int(text) for text in texts if text.isdigit()), default=0)


def save_count(run: Path, worker: str, count: int) -> None:
    """Overwrites the count in place, which needs no room on the disk.

    It is neither synced nor tried again, since a count that lags only makes a ledger look current.
    """
    with suppress(OSError):
        descriptor = os.open(run / f".commits.{worker}", os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            os.write(descriptor, b"%020d" % count)
        finally:
            os.close(descriptor)
