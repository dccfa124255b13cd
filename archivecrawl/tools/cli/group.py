"""The `archivecrawl` command group: it lists the subcommands, and prints their errors."""

import sqlite3
import sys
from typing import Any

import click

from archivecrawl import __version__
from archivecrawl.common.errors import JobError
from archivecrawl.tools.cli.commands import archive, control, crawl, review, takedown, upload

#: The exit code for an unusable job. Click uses the same for a bad command line.
_BAD_JOB = 2

#: The subcommands under their headings in `--help`, in the order of a job's life.
_SECTIONS = {
    "Crawl": [crawl.demo_command, crawl.crawl_command, crawl.new_command, crawl.import_command],
    "Watch and steer": [
        control.console_command,
        control.status_command,
        control.pause_command,
        control.resume_command,
        control.stop_command,
        control.add_command,
        control.leave_command,
        control.bring_back_command,
    ],
    "Check and repair": [
        archive.report_command,
        archive.why_command,
        review.replay_command,
        review.qa_command,
        crawl.patch_command,
        archive.verify_command,
        archive.recover_command,
    ],
    "Preserve": [archive.package_command, upload.upload_command, takedown.takedown_command],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{c.name:<{width}}", c.get_short_help_str(sys.maxsize)) for c in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            except sqlite3.Error:
                from archivecrawl.job.state.database import require_sqlite

                require_sqlite()  # an old SQLite is the likely cause, and has a better message
                raise
        except BrokenPipeError:
            raise
        except (JobError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(_BAD_JOB)


@click.group(
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Archive web sites into WARC files.

    A JOB is a folder: give its path, or its name under ./jobs/. For a command's options, run
    `archivecrawl COMMAND --help`.
    """
