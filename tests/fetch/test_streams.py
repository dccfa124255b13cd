"""Responses that never end are sampled; those that only take long are not."""

import time

from tests.support.web import page

MP4 = b"\0\0\0\x10ftypisom\0\0\0\0\0\0\0\x08moov"
FRAGMENTED_MP4 = MP4 + b"\0\0\0\x08mvex"


def head(kind, *lines):
    return "\r\n".join(["HTTP/1.1 200 OK", f"Content-Type: {kind}", *lines, "", ""]).encode()


def endless(start):
    def answer(hit):
        hit.send(start)
        while True:
            hit.send(b"la" * 50)
            time.sleep(0.02)

    return answer


def chunked(kind, seconds, *lines, start=b"la"):
    def answer(hit):
        hit.send(head(kind, "Transfer-Encoding: chunked", *lines))
        for piece in [start, *[b"la"] * 10]:
            hit.send(b"%x\r\n%s\r\n" % (len(piece), piece))
            time.sleep(seconds / 10)
        return b"0\r\n\r\n"

    return answer


def test_a_live_stream_is_sampled_once_and_a_slow_file_is_whole(runner, web):
    live = {
        "/icecast": endless(head("audio/mpeg", "icy-name: Radio")),
        "/false-length": endless(head("audio/mpeg", "icy-br: 128", "Content-Length: 2147483647")),
        "/shoutcast": endless(b"ICY 200 OK\r\nicy-name: Radio\r\n\r\n"),
        "/camera": endless(head("multipart/x-mixed-replace; boundary=frame")),
        "/events": endless(head("text/event-stream")),
        "/audio": endless(head("application/ogg")),
        "/video": endless(head("video/mp4") + FRAGMENTED_MP4),
    }
    files = {
        "/short-film": chunked("video/x-flv", 0.6),
        "/film": chunked("video/mp4", 2.2, start=MP4),
        "/podcast": chunked("audio/mpeg", 2.2, 'ETag: "1"'),
        "/export": chunked("text/csv", 2.2),
    }
    web.routes |= live | files | {"/": page(embeds=live | files)}

    toml = "fetch.stream_time = 0.3\npoliteness.connections = 11"
    result = runner.crawl(web.url(), toml=toml, seconds=40)

    for path in live:
        record = result.capture(web.url(path))
        assert (record.headers["WARC-Truncated"], b"lala" in record.block) == ("time", True), path
        assert result.line(web.url(path)).annotations == "liveStream,timeTrunc"
        assert web.paths().count(path) == 1
    for path in files:
        assert result.capture(web.url(path)).block.endswith(b"0\r\n\r\n"), path
