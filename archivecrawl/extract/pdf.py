"""Links in PDF files.

PDFium is not thread-safe, and a bad file can crash it, hang it or fill the memory. So it runs in a
process of its own, which is started for the first PDF and again after any such end.
"""

import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from archivecrawl.common.processes import child_environment
from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.values import title_text
from archivecrawl.items import Hop


class PdfExtractor:
    """Finds a PDF's links and title."""

    def __init__(self) -> None:
        self._reader: _ReaderProcess | None = None
        self._lock = threading.Lock()

    def extract(self, document: Document) -> None:
        if document.format is not Format.PDF:
            return
        with self._lock:
            # The reader is kept for reuse only once it has finished this file.
            reader, self._reader = self._reader, None
            if reader is None or not reader.is_alive:
                reader = _ReaderProcess()
            for kind, value in reader.read(document.content):
                if kind == "title":
                    document.capture.title = title_text(value)
                elif kind == "link":
                    document.add(value, Hop.LINK, "pdf")
                else:
                    self._reader = reader
                    if value:
                        document.capture.annotations.append(f"pdf:{value}")
                    return
            document.cut_short("pdf")


class _ReaderProcess:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "archivecrawl.extract.pdf_reader"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Without a buffer, a write that a signal interrupts loses its end.
            env=child_environment() | {"PYTHONUNBUFFERED": ""},
            # Ctrl-C is for the crawl. The reader ends when its input does.
            start_new_session=True,
        )
        weakref.finalize(self, _end, self._process)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def read(self, content: bytes) -> Iterator[tuple[str, str]]:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with suppress(BrokenPipeError, msgspec.DecodeError):
            requests.writelines([b"%d\n" % len(content), content])
            requests.flush()
            for line in answers:
                yield msgspec.json.decode(line, type=tuple[str, str])


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()
