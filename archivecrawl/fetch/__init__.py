"""Gets the bytes, and keeps them exactly."""

from archivecrawl.stages import Builtin

#: These judge a request as it will be sent, so they stand last. No filter passes them over.
SAFEGUARDS = (
    Builtin("secrets", "archivecrawl.fetch.secrets.SecretsMiddleware", 990),
    Builtin("actions", "archivecrawl.fetch.actions.ActionsMiddleware", 995),
)
DOWNLOADER_MIDDLEWARES = (
    Builtin("headers", "archivecrawl.fetch.headers.HeadersMiddleware", 510),
    Builtin("login", "archivecrawl.fetch.auth.login.LoginMiddleware", 520),
    Builtin("auth", "archivecrawl.fetch.auth.http_auth.AuthMiddleware", 530),
    Builtin("cookies", "archivecrawl.fetch.cookies.middleware.CookiesMiddleware", 700),
    Builtin("reconstruct", "archivecrawl.fetch.reconstruct.ReconstructMiddleware", 950),
    *SAFEGUARDS,
)
DOWNLOAD_HANDLERS = {
    "http": "archivecrawl.fetch.http.handler.HttpHandler",
    "https": "archivecrawl.fetch.http.handler.HttpHandler",
    "ftp": "archivecrawl.fetch.ftp.handler.FtpHandler",
}
