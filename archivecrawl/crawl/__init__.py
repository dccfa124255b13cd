"""Starts, pauses and stops a crawl, and says how it is doing."""

from archivecrawl.stages import Builtin

EXTENSIONS = (
    Builtin("controller", "archivecrawl.crawl.controller.Controller", 20),
    Builtin("watchdog", "archivecrawl.crawl.watchdog.Watchdog", 21),
)
