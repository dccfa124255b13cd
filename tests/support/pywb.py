"""A stock `wayback` on loopback, which shows that a job replays with nothing of ours beside it."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.request import urlopen

from tests.support.crawling import wait_until
from tests.support.needs import free_port, is_listening
from tests.support.tools import tool


class Replay(NamedTuple):
    port: int

    def url(self, original, timestamp="2999", modifier=""):
        """Where a browser sees the capture that is nearest in time: by default, the latest."""
        return f"http://127.0.0.1:{self.port}{_path(original, timestamp, modifier)}"

    def get(self, original, timestamp="2999"):
        """The status and the body of a capture, not rewritten."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET", _path(original, timestamp, "id_"))
            response = connection.getresponse()
            return response.status, response.read()

    def follow(self, original, timestamp):
        """The body at the end of a URL's redirects, each looked up for this time."""
        with urlopen(self.url(original, timestamp, "mp_"), timeout=60) as response:
            return response.read().decode()


def _path(original, timestamp, modifier):
    return f"/job/{timestamp}{modifier}/{original}"


def unpacked(wacz):
    """Has pywb import a WACZ, and gives a folder like a job's for `pywb`."""
    manager, collection = tool("pywb") / "wb-manager", wacz.parent / "collections" / wacz.stem
    for arguments in (["init", wacz.stem], ["add", "--unpack-wacz", wacz.stem, wacz]):
        subprocess.run([manager, *arguments], cwd=wacz.parent, check=True, capture_output=True)
    (collection / "archive").rename(collection / "warcs")
    return collection


@contextmanager
def pywb(job, proxy=False):
    """Gives a `Replay` of the job in this folder. What pywb says goes to `pywb.log` beside it.

    With `proxy`, its port is also an HTTP proxy that replays pages under their own URLs.
    """
    collection = {"index_paths": f"{job / 'indexes'}/", "archive_paths": f"{job / 'warcs'}/"}
    config = {"collections": {"job": collection}, "framed_replay": False}
    if proxy:
        config["proxy"] = {"coll": "job", "enable_banner": False, "enable_content_rewrite": False}
    port = free_port()
    command = [tool("pywb") / "wayback", "--bind", "127.0.0.1", "--port", str(port)]
    with TemporaryDirectory() as directory, (job.parent / "pywb.log").open("w") as log:
        Path(directory, "config.yaml").write_text(json.dumps(config))
        process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, (job.parent / "pywb.log").read_text()
            yield Replay(port)
        finally:
            process.kill()
            process.wait()
