"""A loopback server that speaks only HTTP/2, and sends whatever frames it is told to."""

import socket
import time
from dataclasses import dataclass

import hpack
from hyperframe import frame as frames

from tests.support.web import Web

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_FRAME_BYTES = 16384


def headers(*fields, status="200", end=False):
    """A header block, which is the trailers if `status` is None. Nothing in it is checked."""

    def make(stream):
        listed = [(":status", status)] * bool(status) + list(fields)
        block = hpack.Encoder().encode(listed, huffman=False)
        pieces = [block[at : at + _FRAME_BYTES] for at in range(0, len(block), _FRAME_BYTES)]
        made = [frames.HeadersFrame(stream, pieces[0], flags=["END_STREAM"] * end)]
        made += [frames.ContinuationFrame(stream, piece) for piece in pieces[1:]]
        made[-1].flags.add("END_HEADERS")
        return b"".join(each.serialize() for each in made)

    return make


def data(content, end=False):
    return lambda stream: frames.DataFrame(stream, content, flags=["END_STREAM"] * end).serialize()


def reset(code):
    return lambda stream: frames.RstStreamFrame(stream, code).serialize()


def go_away(code=0, *, takes_stream):
    def make(stream):
        last = stream if takes_stream else max(stream - 2, 0)
        return frames.GoAwayFrame(0, last, code).serialize()

    return make


def raw(frame):
    return lambda stream: frame.serialize()


#: In place of a frame: the server ends the connection.
hang_up = object()


def whole(body, status="200"):
    return [headers(("content-type", "text/html"), status=status), data(body, end=True)]


@dataclass
class Http2Hit:
    connection: int
    headers: dict
    started: float

    @property
    def path(self):
        return self.headers[":path"]

    @property
    def host(self):
        return self.headers[":authority"].rpartition(":")[0]


class Http2Web(Web):
    """An answer is a list of this module's frames, or a function of the hit that gives one.

    It hangs up on a client that speaks anything else.
    """

    def __init__(self, tls=None):
        super().__init__(tls=tls)
        self.default = whole(b"not found", "404")
        #: The settings that the last client sent.
        self.settings = {}
        if tls:
            tls.set_alpn_protocols(["h2"])

    def _serve(self, client):
        connection, decoder = next(self._connections), hpack.Decoder()
        with self._tls.wrap_socket(client, server_side=True) if self._tls else client as stream:
            reader = stream.makefile("rb")
            if reader.read(len(_PREFACE)) != _PREFACE:
                return
            stream.sendall(frames.SettingsFrame().serialize())
            while head := reader.read(9):
                frame, length = frames.Frame.parse_frame_header(memoryview(head))
                frame.parse_body(memoryview(reader.read(length)))
                if isinstance(frame, frames.SettingsFrame):
                    self.settings |= frame.settings
                elif isinstance(frame, frames.HeadersFrame):
                    hit = Http2Hit(connection, dict(decoder.decode(frame.data)), time.time())
                    self.hits.append(hit)
                    answer = self.routes.get(hit.path, self.default)
                    for make in answer(hit) if callable(answer) else answer:
                        if make is hang_up:
                            # Closing with the client's frames unread would discard those just sent.
                            stream.shutdown(socket.SHUT_WR)
                            reader.read()
                            return
                        stream.sendall(make(frame.stream_id))
