"""Seeds from a form: pasted, uploaded, or both."""

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.job.seeds.reader import Notice, all_or_none, read_seed_list
from archivecrawl.tools.console.request import PageRequest

_NOTICES_SHOWN = 20


class SeedInput:
    """The seeds in a form's fields, and what there is to say of them. A bad line is a JobError."""

    def __init__(self, request: PageRequest) -> None:
        self._column = request.text("column")
        self._notices: list[Notice] = []
        text, upload = request.text("seeds"), request.fields.get("file")
        self.pasted = self._read(text, "the text") if text.strip() else []
        self.uploaded = []
        if isinstance(upload, web.FileField):
            with upload.file:
                self.uploaded = self._read(upload.file.read(), name := upload.filename[-200:])
            if not self.uploaded:
                raise JobError(f"{name} has no seeds.")

    def all(self, *, required: bool = True) -> list[str]:
        if required and not (self.pasted or self.uploaded):
            raise JobError("Give at least one address to start from.")
        return self.pasted + self.uploaded

    def notice(self, outcome: str = "") -> str:
        """The outcome, and below it what was read from where."""
        warnings = [notice for notice in self._notices if notice.is_warning]
        others = [notice for notice in self._notices if not notice.is_warning]
        lines = [outcome, *map(str, others[:_NOTICES_SHOWN] + warnings[:_NOTICES_SHOWN])]
        if (more := len(warnings) - _NOTICES_SHOWN) > 0:
            lines.append(f"and {more:,} more")
        return "\n".join(filter(None, lines))

    def _read(self, content: bytes | str, source: str) -> list[str]:
        tell = self._notices.append
        return all_or_none(
            lambda complain: read_seed_list(content, source, complain, tell, self._column)
        )
