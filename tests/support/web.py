"""A loopback web that sends whatever bytes it is told to, and records what it was asked."""

import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count


def response(body=b"", status="200 OK", content_type="text/html", headers=()):
    """A well-formed response, as bytes."""
    body = body.encode() if isinstance(body, str) else body
    lines = [f"HTTP/1.1 {status}", *headers, f"Content-Length: {len(body)}"]
    if content_type:
        lines.insert(1, f"Content-Type: {content_type}")
    return "\r\n".join([*lines, "", ""]).encode() + body


def page(*links, embeds=(), text=""):
    anchors = "".join(f'<a href="{link}">link</a>' for link in links)
    images = "".join(f'<img src="{embed}">' for embed in embeds)
    return response(f"<!doctype html><p>{text}</p>{anchors}{images}")


def redirect(location, status="302 Found", headers=()):
    return response(b"", status, headers=[f"Location: {location}", *headers])


NOT_FOUND = response("not found", "404 Not Found", "text/plain")


def in_turn(*answers):
    """Gives each answer once, and the last from then on."""
    turns = count()
    return lambda hit: answers[min(next(turns), len(answers) - 1)]


def then_close(data):
    def answer(hit):
        hit.send(data)
        hit.close()

    return answer


def slowly(data, seconds):
    def answer(hit):
        time.sleep(seconds)
        return data

    return answer


def stall(hit):
    """Sends nothing until the client gives up."""
    hit.socket.recv(1)
    hit.close()


@dataclass
class Hit:
    """One request, and the means to answer it."""

    socket: socket.socket
    connection: int
    raw: bytes
    started: float
    #: When the last of the answer was about to be sent: no client can have had it sooner.
    ended: float = 0
    closed: bool = False

    def __post_init__(self):
        head, _, self.body = self.raw.partition(b"\r\n\r\n")
        first, *lines = head.decode("latin-1").split("\r\n")
        self.method, self.path, _ = first.split(" ")
        self.headers = {k.lower(): v.strip() for k, _, v in (x.partition(":") for x in lines)}
        self.host = self.headers.get("host", "").rpartition(":")[0]

    def send(self, data):
        self.ended = time.time()
        self.socket.sendall(data)

    def close(self):
        self.closed = True

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()
        self.closed = True


class Web:
    """`web["/path"]` or `web["host", "/path"]` is an answer: bytes, or a function of the `Hit`.

    A function may send bytes itself, return them, or return another function. `default` answers
    whatever has no route.
    """

    def __init__(self, address="127.0.0.1", port=0, tls=None):
        self.routes = {}
        self.default = NOT_FOUND
        self.hits = []
        self.address = address
        self._tls = tls
        self._connections = count()
        self._sockets = set()
        self._listen(port)

    def __setitem__(self, route, answer):
        self.routes[route] = answer

    def url(self, path="/", host=None):
        host = host or (f"[{self.address}]" if ":" in self.address else self.address)
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}{path}"

    def paths(self, host=None):
        """What was asked for, in order."""
        return [hit.path for hit in self.hits if host in (None, hit.host)]

    def stop(self):
        """Refuses connections from now on, and drops those that are open."""
        self._server.shutdown()
        self._server.server_close()
        for open_socket in list(self._sockets):
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)

    def restart(self):
        self._listen(self.port)

    def _listen(self, port):
        web = self

        class Server(socketserver.ThreadingTCPServer):
            address_family = socket.AF_INET6 if ":" in self.address else socket.AF_INET
            allow_reuse_address = daemon_threads = True
            request_queue_size = 512

            def finish_request(self, request, client_address):
                web._sockets.add(request)
                with suppress(OSError):
                    web._serve(request)
                web._sockets.discard(request)

        self._server = Server((self.address, port), None)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = next(self._connections)
        with self._tls.wrap_socket(client, server_side=True) if self._tls else client as stream:
            while raw := _read_request(stream):
                hit = Hit(stream, connection, raw, time.time())
                self.hits.append(hit)
                routes = self.routes
                answer = routes.get((hit.host, hit.path), routes.get(hit.path, self.default))
                while callable(answer):
                    answer = answer(hit)
                if answer:
                    hit.send(answer)
                if hit.closed:
                    return


def _read_request(stream):
    raw, length = b"", None
    while length is None or len(raw) < length:
        if not (data := stream.recv(65536)):
            return b""
        raw += data
        head, blank, _ = raw.partition(b"\r\n\r\n")
        if blank:
            declared = head.lower().partition(b"\r\ncontent-length:")[2].partition(b"\r\n")[0]
            length = len(head) + len(blank) + int(declared or 0)
    return raw
