"""Gets the bytes, and keeps them exactly."""

from archivecrawl.stages import Builtin

DOWNLOADER_MIDDLEWARES = (
    Builtin("headers", "archivecrawl.fetch.headers.HeadersMiddleware", 510),
    Builtin("logout", "archivecrawl.fetch.logout.LogoutMiddleware", 515),
    Builtin("login", "archivecrawl.fetch.login.LoginMiddleware", 520),
    Builtin("auth", "archivecrawl.fetch.auth.AuthMiddleware", 530),
    Builtin("cookies", "archivecrawl.fetch.cookies.CookiesMiddleware", 700),
    Builtin("reconstruct", "archivecrawl.fetch.reconstruct.ReconstructMiddleware", 950),
)
DOWNLOAD_HANDLERS = {
    "http": "archivecrawl.fetch.handler.HttpHandler",
    "https": "archivecrawl.fetch.handler.HttpHandler",
    "ftp": "archivecrawl.fetch.ftp.FtpHandler",
}
