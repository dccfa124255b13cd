"""A small site to archive when there is no network."""

import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from threading import Thread
from typing import Any

_MOVED = {"/birds": "/puffin.html", "/favicon.ico": "/puffin.svg"}


class _Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        pages = {f"/{file.name}": file for file in files(__name__).joinpath("site").iterdir()}
        path = "/index.html" if self.path == "/" else self.path
        if path in _MOVED:
            self._answer(HTTPStatus.MOVED_PERMANENTLY, ("Location", _MOVED[path]), b"")
        elif path in pages:
            kind = mimetypes.guess_type(path)[0] or "text/plain"
            self._answer(HTTPStatus.OK, ("Content-Type", kind), pages[path].read_bytes())
        else:
            self._answer(HTTPStatus.NOT_FOUND, ("Content-Type", "text/plain"), b"Not found\n")

    def _answer(self, status: HTTPStatus, header: tuple[str, str], body: bytes) -> None:
        self.send_response(status)
        self.send_header(*header)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 32

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The crawler drops its idle connections without ceremony, and that is no error."""


@contextmanager
def serve_demo() -> Iterator[str]:
    """Serves the site on loopback, and gives its URL."""
    with _Server(("127.0.0.1", 0), _Site) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
