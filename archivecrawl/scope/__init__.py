"""Which URLs belong to the crawl."""

from archivecrawl.stages import Builtin

SPIDER_MIDDLEWARES = (Builtin("scope", "archivecrawl.scope.middleware.LinkScope", 10),)
DOWNLOADER_MIDDLEWARES: tuple[Builtin, ...] = ()
