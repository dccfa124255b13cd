"""Starts, pauses and stops a crawl, and says how it is doing."""

from archivecrawl.stages import Builtin

EXTENSIONS = (
    Builtin("controller", "archivecrawl.control.controller.Controller", 20),
    Builtin("watchdog", "archivecrawl.control.watchdog.Watchdog", 21),
)
