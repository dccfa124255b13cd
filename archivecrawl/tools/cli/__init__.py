"""The `archivecrawl` command."""

try:
    from archivecrawl.tools.cli.group import main as main
except KeyboardInterrupt:
    # Click answers a Ctrl-C without a traceback, but only once it has been imported.
    raise SystemExit(130) from None
