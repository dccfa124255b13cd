"""Take-downs in words, for the terminal and the console."""

import shlex
from collections.abc import Iterator

from archivecrawl.common.units import counted
from archivecrawl.job.archive.takedowns import Event, takedowns_of
from archivecrawl.job.archive.uploads import only_in_storage, read_uploads
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import latest_run


def subject(event: Event) -> str:
    return f"{event.url} and all under it" if event.prefix else event.url


def outcome(folder: JobFolder, event: Event) -> Iterator[str]:
    """What a command has just done, and what is left for the operator to do."""
    captures = counted(event.captures, "capture")
    upload = shlex.join(["archivecrawl", "upload", str(folder.path)])
    if event.action == "takedown":
        yield f"Took down {subject(event)}: {captures} withheld. Crawls keep off it."
    elif event.action == "undo":
        yield f"Undid the take-down of {subject(event)}: {captures} released."
        if other := takedowns_of(folder).withheld.last_event(event.url):
            yield f"It is still withheld, by the take-down of {subject(other)}."
    elif event.warcs:
        yield f"Erased {subject(event)}: {captures}, in {counted(len(event.warcs), 'WARC')}."
    else:
        cause = "" if event.unreached else ": the job has no capture of it"
        yield f"Erased nothing of {subject(event)}{cause}."
    if event.unreached:
        yield f"The erase is not complete. Bring these back into {folder.warcs}, and run it again:"
        yield from (f"  {name}" for name in event.unreached)
        if only_in_storage(folder).keys() & event.unreached:
            yield f"`{upload} --restore WARC...` brings WARCs back from storage."
    if event.copies:
        yield "These copies are not changed, and may hold the captures:"
        yield from (f"  {copy}" for copy in event.copies)
    if event.action == "erase" and any(each.name in event.warcs for each in read_uploads(folder)):
        yield f"`{upload}` replaces the uploaded copies of the WARCs that were rewritten."
    if (run := latest_run(folder)) and run.is_shared:
        yield "The run is shared through Redis. Do the same in each other machine's job folder."
