"""What a destination for WARCs must do."""

from pathlib import Path
from typing import BinaryIO, Protocol


class Destination(Protocol):
    """A place that holds files by name. Every method blocks, and raises OSError if it fails."""

    #: As uploads.jsonl names it.
    url: str

    def put(self, local: Path) -> None:
        """Stores a file under its name, where it appears whole or not at all."""

    def sha256_of_copy(self, local: Path) -> str | None:
        """The digest of the bytes that are stored under a file's name. None if there are none."""

    def download(self, name: str, file: BinaryIO) -> None: ...

    def remove(self, name: str) -> None: ...
