"""Seeds from a form: pasted, uploaded, or both."""

from archivecrawl.common.errors import JobError
from archivecrawl.job.seeds.line import as_written
from archivecrawl.job.seeds.reader import Notice, all_or_none, ignore, read_seed_list, seed_urls
from archivecrawl.tools.console.refusals import FieldError, about
from archivecrawl.tools.console.request import PageRequest

_NOTICES_SHOWN = 20


class SeedInput:
    """The seeds in a form's fields, and what there is to say of them. Refuses a bad line."""

    def __init__(self, request: PageRequest, *, with_file: bool = True) -> None:
        self._column, self._text = request.text("column"), request.text("seeds")
        self._notices: list[Notice] = []
        with about("seeds"):
            self.pasted = self._read(self._text, "the text") if self._text.strip() else []
        #: Those of the file that the text does not have.
        self.uploaded: list[str] = []
        if with_file and (upload := request.upload):
            with about("file"):
                if not (seeds := self._read(upload.content, upload.name)):
                    raise JobError(f"{upload.name} has no seeds.")
            known = set(self.pasted)
            self.uploaded = [seed for seed in dict.fromkeys(seeds) if seed not in known]
            if repeats := len(seeds) - len(self.uploaded):
                self._notices.append(Notice(f"Left out {repeats:,} that the list already had."))

    def all(self, *, required: bool = True) -> list[str]:
        if required and not (self.pasted or self.uploaded):
            raise FieldError({"seeds": "Give at least one address to start from."})
        return self.pasted + self.uploaded

    @property
    def url_count(self) -> int:
        return len(set(seed_urls(self.all(required=False))))

    def lines(self, column: str = "") -> list[str]:
        """For a seeds.txt that is read by `column`: the text as typed, then the file's seeds."""
        seeds, typed = self.all(required=False), self._text.rstrip().splitlines()
        lines = [*typed, *map(as_written, self.uploaded)]
        if _reads_as("\n".join(lines), seeds, column):
            return lines
        # The table's other columns may be the operator's only notes.
        return [f"# {row}" for row in typed] + list(map(as_written, seeds))

    def new_lines(self) -> list[str]:
        """As `lines`, for a new job. A text with nothing but seeds in it is tidied."""
        has_notes = any(sign in self._text for sign in "#\t,;|")
        return self.lines() if has_notes else self.all(required=False)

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


def _reads_as(text: str, seeds: list[str], column: str) -> bool:
    """False for a table that plain lines follow, or whose column only the form has named."""
    try:
        return list(read_seed_list(text, "", ignore, column=column)) == seeds
    except JobError:
        return False
