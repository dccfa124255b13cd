"""The `archivecrawl` command."""

try:
    from archivecrawl.cli.group import main as main
except KeyboardInterrupt:
    # As click answers a Ctrl-C, once it has been imported.
    raise SystemExit("\nAborted!") from None
