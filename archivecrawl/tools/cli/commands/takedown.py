"""The `takedown` command."""

import getpass
import os
import sys
from typing import TYPE_CHECKING

import click

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted
from archivecrawl.job.folder import JobFolder

if TYPE_CHECKING:
    from archivecrawl.job.archive.takedowns import Event


@click.command("takedown")
@click.argument("job")
@click.argument("url", required=False)
@click.option("--reason", default="", metavar="TEXT", help="Why, for the audit log.")
@click.option("--prefix", is_flag=True, help="Also every URL under it.")
@click.option("--undo", is_flag=True, help="Release what a take-down withholds.")
@click.option("--erase", is_flag=True, help="Also remove the captures from the WARCs, for good.")
@click.option("--yes", is_flag=True, help="Erase without asking.")
def takedown_command(
    job: str, url: str | None, reason: str, prefix: bool, undo: bool, erase: bool, yes: bool
) -> None:
    """Withhold a URL's captures, and keep crawls off it.

    They are left out of replay, look-up, QA and packages. Without a URL, this prints the audit log.
    The exit code is 1 if an erase could not reach every WARC.
    """
    from archivecrawl.tools.takedown import withhold

    folder = JobFolder.with_output(job)
    if undo and erase:
        raise click.UsageError("Give --undo or --erase, and not both.")
    if url is None:
        if reason or prefix or undo or erase:
            raise click.UsageError("Missing argument 'URL'.")
        _print_log(folder)
        return
    request = withhold.request_for(url, prefix=prefix, reason=reason, by=_user())
    if not (undo or request.reason or withhold.standing(folder, request)):
        raise click.UsageError("Missing option '--reason': the audit log must say why.")
    if erase:
        _erase(folder, request, ask=not yes)
    else:
        print_outcome(folder, (withhold.undo if undo else withhold.take_down)(folder, request))


def print_outcome(folder: JobFolder, event: "Event") -> None:
    from archivecrawl.tools.takedown.text import outcome

    click.echo("\n".join(outcome(folder, event)))


def _erase(folder: JobFolder, request: "Event", *, ask: bool) -> None:
    from archivecrawl.job.archive.captures import captures_among
    from archivecrawl.job.archive.takedowns import UrlSet
    from archivecrawl.tools.takedown.erase import erase, finish_erase, refuse_if_running
    from archivecrawl.tools.takedown.text import subject

    refuse_if_running(folder)
    if ask and not sys.stdin.isatty():
        raise JobError("--erase asks first, and there is no terminal. Give --yes to erase anyway.")
    if event := finish_erase(folder):
        print_outcome(folder, event)
    if not event or event.target != request.target:
        if ask:
            captures = counted(len(captures_among(folder, UrlSet([request]))), "capture")
            question = f"Erase {subject(request)} from {folder.name}: {captures}, for good?"
            click.confirm(question, abort=True)
        print_outcome(folder, event := erase(folder, request))
    sys.exit(bool(event.unreached))


def _print_log(folder: JobFolder) -> None:
    from archivecrawl.job.archive.takedowns import takedowns_of
    from archivecrawl.postprocess.alerts import printable
    from archivecrawl.tools.takedown.text import subject

    takedowns = takedowns_of(folder)
    for event in takedowns.events:
        lines = [f"{event.time}  {event.action:<8}  {subject(event)}"]
        lines += [f"  {counted(event.captures, 'capture')}, by {event.by}. {event.reason}".rstrip()]
        lines += [f"  copy: {copy}" for copy in event.copies]
        lines += [f"  not reached: {name}" for name in event.unreached]
        click.echo("\n".join(map(printable, lines)))
    click.echo(f"Take-downs in force: {len(takedowns.withheld.events):,}")


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"
