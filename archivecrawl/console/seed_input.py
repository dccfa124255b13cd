"""Seeds from a form: pasted, uploaded, or both."""

import io
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile

from aiohttp import web

from archivecrawl.console.visit import Visit
from archivecrawl.control.client import checked_seeds
from archivecrawl.errors import JobError
from archivecrawl.job.text import open_text


def given_seeds(visit: Visit, *, required: bool = True) -> list[str]:
    seeds = pasted_seeds(visit) + uploaded_seeds(visit)
    if required and not seeds:
        raise JobError("Give at least one address to start from.")
    return seeds


def pasted_seeds(visit: Visit) -> list[str]:
    return checked_seeds(io.StringIO(visit.text("seeds"), newline=None), "Seeds", required=False)


def uploaded_seeds(visit: Visit) -> list[str]:
    upload = visit.fields.get("file")
    if not isinstance(upload, web.FileField):
        return []
    # As a file, so that it is read just as one given to the command line is.
    with upload.file, NamedTemporaryFile() as copy:
        shutil.copyfileobj(upload.file, copy)
        copy.flush()
        try:
            with open_text(Path(copy.name)) as file:
                return checked_seeds(file, upload.filename[-200:])
        except JobError as error:
            raise JobError(str(error).replace(copy.name, upload.filename[-200:])) from None
