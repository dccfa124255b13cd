"""A form's file. No page can fill in a file field, so a refused form carries the content back."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

from aiohttp import web

from archivecrawl.tools.console.refusals import FieldError
from archivecrawl.tools.console.security import MAX_REQUEST

#: Base64 adds a third, and the form's other fields need room too.
_MAX_KEPT = MAX_REQUEST * 2 // 3
#: Room for the comments that stand above a cxml file's first element.
_XML_HEAD = 20_000


class Upload(NamedTuple):
    """The file that was chosen, now or before the form was refused."""

    name: str
    content: bytes

    @property
    def is_cxml(self) -> bool:
        """Whether it is meant as a Heritrix job, by its name or by its first element."""
        return self.name.lower().endswith(".cxml") or b"<beans" in self.content[:_XML_HEAD]

    @property
    def kept(self) -> str:
        """The value of the field `kept_file`; empty if the file is too large to send again so."""
        if len(self.content) > _MAX_KEPT:
            return ""
        return f"{b64encode(self.content).decode()} {self.name}"


def upload_in(fields: Mapping[str, Any]) -> Upload | None:
    if isinstance(chosen := fields.get("file"), web.FileField):
        with chosen.file:
            return Upload(chosen.filename[-200:], chosen.file.read())
    if not (isinstance(kept := fields.get("kept_file"), str) and kept):
        return None
    content, _, name = kept.partition(" ")
    try:
        return Upload(name[-200:], b64decode(content, validate=True))
    except ValueError:
        raise FieldError({"file": "The file did not arrive whole. Choose it again."}) from None
