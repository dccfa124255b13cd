"""An HTTP proxy that knows one place: every name is 127.0.0.1."""

import select
import socket
from base64 import b64encode
from urllib.parse import urlsplit

from tests.support.web import response


def act_as_proxy(web, login=None):
    """Makes a `Web` forward requests and open tunnels, for those who give `user:password`."""

    def answer(hit):
        wanted = login and f"Basic {b64encode(login.encode()).decode()}"
        if wanted and hit.headers.get("proxy-authorization") != wanted:
            return response("who?", "407 Proxy Authentication Required")
        tunnels = hit.method == "CONNECT"
        place = urlsplit(f"//{hit.path}" if tunnels else hit.path)
        with socket.create_connection(("127.0.0.1", place.port)) as server:
            if tunnels:
                hit.send(b"HTTP/1.0 200 Connection established\r\n\r\n")
            else:
                server.sendall(_as_forwarded(hit, place))
            _relay(hit.socket, server, both_ways=tunnels)
        hit.close()
        return None

    web.default = answer
    return web


def _as_forwarded(hit, place):
    lines = hit.raw.replace(f"http://{place.netloc}".encode(), b"", 1).split(b"\r\n")
    return b"\r\n".join(line for line in lines if not line.startswith(b"Proxy-"))


def _relay(client, server, both_ways):
    """A forwarded request is the only one on its connection: a second closes it."""
    while True:
        for source in select.select([client, server], [], [])[0]:
            data = source.recv(65536)
            if not data or (source is client and not both_ways):
                return
            (server if source is client else client).sendall(data)
