"""Finds the subcommands: each module in `commands/` has one, named `command`.

`--help` imports them all, so they import anything heavy only once they run.
"""

import pkgutil
import sqlite3
from importlib import import_module
from typing import Any

import click

from archivecrawl import __version__
from archivecrawl.common.errors import JobError
from archivecrawl.tools.cli import commands

#: The exit code for a job that cannot be used as it is, as for a command that cannot be.
_BAD_JOB = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Archive web sites into WARC files.

    A JOB is a folder: give its path, or its name under ./jobs/.
    """
