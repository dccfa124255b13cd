"""The process that reads PDFs for `pdf.py`.

It takes a length on a line and then a file. It answers in lines of JSON: `title`, each `link`, and
`end` with what went wrong, if anything.
"""

import ctypes
import json
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2
from pypdfium2 import raw

_MAX_SECONDS = 30
_MAX_MEMORY = 256 << 20
_MAX_LENGTH = 16_384


def main() -> None:
    # Not every system lets these be set.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    while length := sys.stdin.buffer.readline():
        signal.alarm(_MAX_SECONDS)
        _read(sys.stdin.buffer.read(int(length)))
        signal.alarm(0)


def _read(content: bytes) -> None:
    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError:
        _say("end", "unreadable")
        return
    with closing(pdf):
        with suppress(UnicodeError):
            _say("title", pdf.get_metadata_value("Title"))
        for number in range(len(pdf)):
            with suppress(pypdfium2.PdfiumError), closing(pdf[number]) as page:
                for address in _addresses(pdf, page):
                    _say("link", address)
    _say("end", "")


def _addresses(pdf: Any, page: Any) -> Iterator[str]:
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    buffer = ctypes.create_string_buffer(_MAX_LENGTH)
    while raw.FPDFLink_Enumerate(page, ctypes.byref(position), ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        length = raw.FPDFAction_GetURIPath(pdf, action, buffer, len(buffer)) if action else 0
        if 0 < length <= len(buffer):
            yield buffer.value.decode(errors="replace")


def _say(kind: str, value: str) -> None:
    print(json.dumps([kind, value[:_MAX_LENGTH]]), flush=True)


if __name__ == "__main__":
    main()
