"""The options that several commands take."""

from pathlib import Path

import click

job_option = click.option(
    "--job", metavar="JOB", help="Left out, it is named after the first seed's host."
)
seeds_option = click.option(
    "--seeds",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A list of URLs: text, CSV or a workbook.",
)
column_option = click.option(
    "--seeds-column",
    "column",
    default="",
    metavar="COLUMN",
    help="The title or letter of a table's column of seeds, if several could be meant.",
)
set_option = click.option(
    "-s",
    "--set",
    "pairs",
    multiple=True,
    metavar="KEY=VALUE",
    help="A key of job.toml, as politeness.min_delay=2, or any Scrapy setting.",
)
