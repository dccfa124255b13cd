"""An optional second writer, beside the WARC writer."""

import asyncio
import mimetypes
import re
from hashlib import sha1
from pathlib import Path, PurePath
from typing import Any, Self
from urllib.parse import quote, unquote

from scrapy.crawler import Crawler

from archivecrawl.common.http.spool import IN_MEMORY
from archivecrawl.common.urls import authority, target
from archivecrawl.items import Capture, Exchange
from archivecrawl.job.state.files import atomic_write
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.masking import Masker

#: What would leave the folder, hide a file or trouble some file system; and our own "@" and "%".
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|@%]|^\.|[. ]$')
_MAX_NAME = 150
_MAX_PATH = 800
#: A compressed body is decoded in memory.
_MAX_DECODED = 256_000_000


class MirrorWriter:
    """An item pipeline that saves each complete 200 response as a file, in a tree by URL."""

    def __init__(self, directory: Path, masker: Masker) -> None:
        self._masker = masker
        self._directory = directory

    @classmethod
    def from_crawler(cls, crawler: Crawler, directory: str = "mirror") -> Self:
        job_folder = CrawlContext.of(crawler).job.folder.path
        return cls(job_folder / Path(directory).expanduser(), Masker(crawler))

    async def process_item(self, item: Any) -> Any:
        if isinstance(item, Capture) and (exchange := _whole_file(item)):
            exchange, _ = await self._masker.mask(item, exchange)
            path = self._directory / mirror_path(item.url, item.mime)
            if exchange.payload.size > IN_MEMORY:
                await asyncio.to_thread(_save, exchange, path)
            else:
                _save(exchange, path)
        return item


def mirror_path(url: str, mime: str) -> PurePath:
    """A URL's relative path, which never clashes with a folder, whatever order URLs come in.

    A file's name has a dot and never ends in "@"; a folder's has no dot, or does end in "@".
    """
    path, _, query = target(url).partition("?")
    *folders, name = map(_escaped, path.split("/")[1:])
    folders = [_short(part) + "@" * ("." in part or not part) for part in folders]
    name = name or "index.html"
    if query or "." not in name or name != _short(name):
        extension = mimetypes.guess_extension(mime) or ".bin"
        name = _short(f"{name}@{_escaped(query)}") + extension
    if len("/".join(folders).encode()) > _MAX_PATH:
        folders = [f"{_digest('/'.join(folders))}@"]
    host = _short(_escaped(authority(url).replace(":", "+")))
    return PurePath(host, *folders, name)


def _whole_file(capture: Capture) -> Exchange | None:
    exchange = capture.original or capture.exchange
    is_whole = exchange and exchange.status == 200 and not exchange.truncated
    return exchange if is_whole and not capture.entry.is_prerequisite else None


def _save(exchange: Exchange, path: Path) -> None:
    chunks = exchange.payload.chunks()
    if exchange.header(b"content-encoding"):
        content = exchange.content(_MAX_DECODED + 1)
        if max(len(content), exchange.payload.size) > _MAX_DECODED:
            raise ValueError(f"a compressed body of over {_MAX_DECODED} bytes is not mirrored")
        chunks = iter([content])
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, durable=False) as file:
        file.writelines(chunks)


def _escaped(part: str) -> str:
    """Bytes that are no UTF-8 stay escaped."""
    text = _UNSAFE.sub(_percent, unquote(part, errors="surrogateescape"))
    return re.sub("[\udc80-\udcff]", _percent, text)


def _percent(match: re.Match[str]) -> str:
    return "%2E" if match[0] == "." else quote(match[0], safe="", errors="surrogateescape")


def _short(name: str) -> str:
    if len(name.encode()) <= _MAX_NAME:
        return name
    return f"{name.encode()[: _MAX_NAME - 20].decode(errors='ignore')}-{_digest(name)}"


def _digest(text: str) -> str:
    return sha1(text.encode(), usedforsecurity=False).hexdigest()[:16]
