"""Turns an open WARC into a finished one. Each step can be repeated after a crash."""

from pathlib import Path

from archivecrawl.errors import JobError
from archivecrawl.state.files import sync_directory
from archivecrawl.state.ledger import Ledger
from archivecrawl.write.index import Indexes
from archivecrawl.write.warc_file import OPEN


async def seal(path: Path, ledger: Ledger, indexes: Indexes) -> None:
    """All that is in the file must be committed."""
    finished = path.with_suffix("")
    if path.exists() and not path.stat().st_size:
        path.unlink()
    elif path.exists():
        if finished.exists():
            raise JobError(f"Both {path} and {finished.name} exist. Move one of them away.")
        await indexes.write(finished.name)
        path.rename(finished)
        sync_directory(path.parent)
    await indexes.forget(finished.name)
    ledger.forget_file(path)


async def seal_leftovers(ledger: Ledger, indexes: Indexes) -> None:
    """Seals what a crash left open, once the ledger has cut it back."""
    for path in ledger.unclosed_files():
        if path.suffix == OPEN:
            await seal(path, ledger, indexes)
