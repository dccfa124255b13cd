"""Gets the bytes, and keeps them exactly."""

from archivecrawl.stages import Builtin

DOWNLOADER_MIDDLEWARES = (
    Builtin("headers", "archivecrawl.fetch.headers.HeadersMiddleware", 510),
    Builtin("cookies", "archivecrawl.fetch.cookies.CookiesMiddleware", 700),
)
DOWNLOAD_HANDLERS = dict.fromkeys(("http", "https"), "archivecrawl.fetch.handler.HttpHandler")
