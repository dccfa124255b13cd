"""The other files that a configuration names: seeds, prefixes, properties and more beans."""

from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.text import MAX_SIZE, decode, read_bytes
from archivecrawl.tools.cxml.spring.beans import Untranslatable


class SourceFiles:
    """Reads files by their paths from a Heritrix job's folder. If confined, only from within it."""

    def __init__(self, folder: Path, *, is_confined: bool) -> None:
        self._folder = folder.resolve()
        self._is_confined = is_confined
        self._texts: dict[str, str] = {}
        #: The paths within the folder that were asked for, whether or not a file was there.
        self.named: set[str] = set()

    def path(self, name: str) -> Path:
        try:
            path = (self._folder / name.strip().removeprefix("file:")).resolve()
            if path.is_relative_to(self._folder):
                self.named.add(str(path.relative_to(self._folder)))
            elif self._is_confined:
                raise Untranslatable(f"the file {name} is outside the job's folder")
            # Reading a pipe or a device might never end.
            if path.is_file():
                return path
        except (OSError, ValueError, RuntimeError):
            pass  # a name that no file can have, or a circle of links
        raise Untranslatable(f"the file {name} was not found")

    def content(self, name: str, limit: int = MAX_SIZE) -> bytes:
        try:
            return read_bytes(self.path(name), limit)
        except JobError as error:
            raise Untranslatable(str(error)) from None

    def text(self, name: str) -> str:
        if name not in self._texts:
            try:
                self._texts[name] = decode(self.content(name), name)
            except JobError as error:
                raise Untranslatable(str(error).rstrip(".")) from None
        return self._texts[name]
