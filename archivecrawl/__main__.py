"""`python -m archivecrawl`, the same as the `archivecrawl` command."""

from archivecrawl.tools.cli import main

main(prog_name="archivecrawl")
