"""Reads a job's output, with no help from the code that wrote it."""

import json
import zlib
from base64 import b32encode
from hashlib import sha1
from typing import NamedTuple

from fastwarc.warc import ArchiveIterator, WarcRecordType


def digest(data):
    return "sha1:" + b32encode(sha1(data).digest()).decode()


class Record(NamedTuple):
    filename: str
    offset: int
    length: int
    headers: dict
    block: bytes

    @property
    def type(self):
        return self.headers["WARC-Type"]

    @property
    def url(self):
        return self.headers.get("WARC-Target-URI")

    @property
    def status(self):
        return int(self.block.split()[1])


class LogLine(NamedTuple):
    time: str
    status: int
    size: str
    url: str
    hops: str
    via: str
    mime: str
    slot: str
    fetch: str
    digest: str
    source: str
    annotations: str


def read_warc(path):
    """Every record. Fails unless each is one whole gzip member, with a true length and digest."""
    data, offset = memoryview(path.read_bytes()), 0
    while offset < len(data):
        member, pieces, end = zlib.decompressobj(31), [], offset
        while not member.eof:
            assert end < len(data), f"{path} ends in half a record"
            pieces.append(member.decompress(data[end : end + 65536]))
            end = min(end + 65536, len(data))
        length = end - len(member.unused_data) - offset
        yield _parse(b"".join(pieces), path.name, offset, length)
        offset += length


def _parse(raw, filename, offset, length):
    head, _, rest = raw.partition(b"\r\n\r\n")
    version, *lines = head.decode().split("\r\n")
    headers = dict(line.split(": ", 1) for line in lines)
    block, end = rest[:-4], rest[-4:]
    assert (version, end) == ("WARC/1.1", b"\r\n\r\n")
    assert len(block) == int(headers["Content-Length"])
    assert digest(block) == headers["WARC-Block-Digest"]
    return Record(filename, offset, length, headers, block)


def successes(paths):
    """The payload digest of each URL that answered 200, from any tool's WARCs, read by FastWARC."""
    found, kinds = {}, WarcRecordType.response | WarcRecordType.revisit
    for path in paths:
        with path.open("rb") as file:
            for record in ArchiveIterator(file, record_types=kinds):
                if record.http_headers and record.http_headers.status_code == 200:
                    url = record.headers["WARC-Target-URI"].strip("<>")
                    found[url] = record.headers["WARC-Payload-Digest"]
    return found


class Archive:
    def __init__(self, path):
        self.path = path

    @property
    def warcs(self):
        return sorted(self.path.glob("warcs/*.warc.gz"))

    @property
    def runs(self):
        return sorted(self.path.glob("runs/*"))

    def records(self, *types):
        found = (record for path in self.warcs for record in read_warc(path))
        return [record for record in found if not types or record.type in types]

    def captures(self, url=None):
        """The response, revisit and resource records: of one URL, or of all but `dns:` ones."""
        records = self.records("response", "revisit", "resource")
        return [r for r in records if (r.url == url if url else not r.url.startswith("dns:"))]

    def capture(self, url):
        (record,) = self.captures(url)
        return record

    def companion(self, record, kind):
        identity = record.headers["WARC-Record-ID"]
        (found,) = [r for r in self.records(kind) if r.headers["WARC-Concurrent-To"] == identity]
        return found

    def log(self, run=-1):
        paths = sorted(self.runs[run].glob("crawl*.log"))
        rows = (line.split() for path in paths for line in path.read_text().splitlines())
        return [LogLine(row[0], int(row[1]), *row[2:]) for row in rows]

    def line(self, url, run=-1):
        (line,) = [line for line in self.log(run) if line.url == url]
        return line

    def alerts(self, run=-1):
        return "".join(path.read_text() for path in self.runs[run].glob("alerts*.log"))

    def holding(self, *secrets):
        """The WARCs, indexes, logs and reports that have any of these in them."""
        files = [*self.path.glob("indexes/*"), *self.path.glob("runs/*/*.log")]
        files += [path for path in self.path.glob("runs/*/reports/**/*") if path.is_file()]
        texts = [(path.name, path.read_bytes()) for path in files]
        texts += [(f"{r.type} {r.url}", str(r.headers).encode() + r.block) for r in self.records()]
        return [(s, name) for s in secrets for name, text in texts if s.encode() in text]

    def assert_whole(self):
        """Nothing is left open, and each WARC has a sorted index that finds all of its captures."""
        assert sorted(self.path.glob("warcs/*")) == self.warcs
        assert len(list(self.path.glob("indexes/*.cdxj"))) == len(self.warcs)
        for warc in self.warcs:
            records = list(read_warc(warc))
            assert records[0].type == "warcinfo"
            index = self.path / "indexes" / warc.name.replace(".warc.gz", ".cdxj")
            lines = index.read_bytes().splitlines()
            assert lines == sorted(lines)
            entries = [json.loads(line.split(b" ", 2)[2]) for line in lines]
            indexed = [
                (e["filename"], int(e["offset"]), int(e["length"]), e["url"]) for e in entries
            ]
            captures = (r for r in records if r.type in ("response", "revisit", "resource"))
            assert sorted(indexed) == [(*record[:3], record.url) for record in captures]
