"""The SOCKS5 handshake (RFC 1928, RFC 1929), on python-socks."""

import socket
from typing import Any, cast

from python_socks import ProxyError, ProxyType
from python_socks.async_.asyncio import Proxy as SocksClient

from archivecrawl.fetch.http.failures import ProxyUnusable, SocksRefused
from archivecrawl.fetch.http.route import Proxy

#: By a reply's code: the name that a direct connection's error would have, where there is one.
_REPLIES = {
    2: "notAllowed",
    3: "ENETUNREACH",
    4: "EHOSTUNREACH",
    5: "ECONNREFUSED",
    6: "ETIMEDOUT",
    8: "EAFNOSUPPORT",
}


class _Connected:
    """Stands as the previous proxy of a chain, which is how python-socks takes an open socket."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock

    async def connect(self, **destination: Any) -> socket.socket:
        return self._socket


async def connect_through(
    sock: socket.socket, proxy: Proxy, host: str, port: int, timeout: float
) -> None:
    """Has the proxy at the other end of `sock` connect it to an address, or to a name."""
    user, password = proxy.login
    client = SocksClient(
        ProxyType.SOCKS5,
        proxy.endpoint.name,
        proxy.endpoint.port,
        user,
        password,
        rdns=True,
        forward=cast("SocksClient", _Connected(sock)),
    )
    try:
        await client.connect(host, port, timeout)
    except ProxyError as error:
        if error.error_code:
            raise SocksRefused(_REPLIES.get(error.error_code, "failure")) from None
        # python-socks has one class for all of the handshake's errors.
        if "authentication" in str(error):
            raise ProxyUnusable.for_password() from None
        if "closed" in str(error):  # as `ssh -D` does when it cannot connect
            raise SocksRefused("hungUp") from None
        raise ProxyUnusable("notSocks", "does not speak SOCKS5") from None
    except ValueError:  # the protocol has no room for so long a name
        raise SocksRefused("badName") from None
