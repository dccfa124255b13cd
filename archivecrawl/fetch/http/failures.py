"""Why no connection was made, in the words of crawl.log."""

import errno
import ssl
from typing import Self

from archivecrawl.common.status import NOT_TLS

#: Starts the cause of a failure to verify a server that was to get a secret.
UNVERIFIED = "unverified"

#: What the versions of OpenSSL say when the answer to their greeting is plain text.
_PLAIN_TEXT_REASONS = ("WRONG_VERSION_NUMBER", "PACKET_LENGTH_TOO_LONG", "RECORD_LAYER_FAILURE")


class ConnectFailed(Exception):
    """No connection was made. The text is for crawl.log, and `__cause__` says more."""


class TunnelRefused(OSError):
    """An HTTP proxy refused a CONNECT, or wants a password. The status is 0 if it gave none."""

    def __init__(self, status: int) -> None:
        super().__init__(f"proxy:{status}")
        self.status = status


class SocksRefused(OSError):
    """A SOCKS proxy could not, or would not, connect to the server."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"socks:{cause}")


class ProxyUnusable(OSError):
    """The proxy itself is at fault, whichever server it is asked for."""

    def __init__(self, cause: str, trouble: str) -> None:
        super().__init__(f"proxy:{cause}")
        #: For an alert, where it follows "The proxy".
        self.trouble = trouble

    @classmethod
    def for_password(cls) -> Self:
        return cls("password", "wants a user and password, or refused those that it was given")


class Unverified(OSError):
    """The server could not prove who it is, and a secret was to go there."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{UNVERIFIED}:{cause}")


def cause_of(error: Exception) -> str:
    if isinstance(error, ssl.SSLError):
        return NOT_TLS if error.reason in _PLAIN_TEXT_REASONS else f"tls:{error.reason}"
    if isinstance(error, TunnelRefused | SocksRefused | ProxyUnusable | Unverified):
        return str(error)
    return errno.errorcode.get(getattr(error, "errno", 0), type(error).__name__)
