"""Serves one job with pywb. pywb's own Python runs this file, so it imports nothing of ours.

The `wayback` command opens two ports to every user of the machine, and outlives its parent. This
runs the same application, but both ports ask for a secret, and it ends when its input is closed.
It reads one line of JSON, with `secret`, `indexes`, `warcs` and `withheld`, and prints its port.
"""

from gevent import monkey

monkey.patch_all()

import hmac
import json
import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gevent.pywsgi import WSGIServer
from gevent.socket import wait_read
from pywb.apps.frontendapp import FrontEndApp
from pywb.utils.canonicalize import canonicalize
from pywb.utils.geventserver import RequestURIWSGIHandler
from pywb.warcserver import warcserver
from pywb.warcserver.index.aggregator import DirectoryIndexSource

_CONFIG = {
    "collections": {"web": {"index_paths": "indexes/", "archive_paths": "warcs/"}},
    "enable_auto_colls": False,
    "enable_memento": False,
    "framed_replay": True,
    "head_insert_html": "head_with_storage.html",
}
_HEAD = '<script src="{{ static_prefix }}/storage.js"></script>{% include "head_insert.html" %}'
_HERE = Path(__file__).absolute().parent


def _guarded(application: Any, secret: str) -> Any:
    """A WSGI application that answers only below `/SECRET`."""

    def answer(environ: dict[str, Any], start_response: Any) -> Any:
        given, _, path = environ["PATH_INFO"][1:].partition("/")
        if not hmac.compare_digest(given.encode(), secret.encode()):
            start_response("403 Forbidden", [])
            return []
        # pywb writes SCRIPT_NAME into its links, so it is the path that the browser knows.
        prefix = environ["SCRIPT_NAME"] = environ.get("HTTP_X_FORWARDED_PREFIX", "")
        environ["PATH_INFO"] = f"/{path}"
        environ["REQUEST_URI"] = prefix + environ.get("REQUEST_URI", "")[len(secret) + 1 :]
        return application(environ, start_response)

    return answer


def _access_checker(withheld: str) -> Any:
    """Leaves out the captures whose URLs' keys match a pattern.

    pywb applies it after fuzzy matching, and not when it looks for a revisit's original.
    """
    match = re.compile(withheld).match

    def check(found: tuple[Any, Any], user: str) -> tuple[Any, Any]:
        captures, errors = found
        return (each for each in captures if not match(canonicalize(each["url"]))), errors

    return check


def _start(secret: str, withheld: str) -> int:
    # The other sources are remote or live, or cache the list of indexes and may miss a new one.
    warcserver.SOURCE_LIST[:] = [DirectoryIndexSource]
    FrontEndApp.REPLAY_API = f"http://localhost:%s/{secret}/{{coll}}/resource/postreq"
    FrontEndApp.CDX_API = f"http://localhost:%s/{secret}/{{coll}}/index"
    application = FrontEndApp()
    application.warcserver.fixed_routes["web"].access_checker = _access_checker(withheld)
    inner = application.warcserver_server.server
    inner.application = _guarded(inner.application, secret)
    outer = WSGIServer(
        ("127.0.0.1", 0), _guarded(application, secret), handler_class=RequestURIWSGIHandler
    )
    outer.start()
    return int(outer.server_port)


def _write_files(given: dict[str, str]) -> None:
    """Fills the current folder, which is where pywb looks for its settings."""
    # pywb would take a `*` or `{` in the job's own path for a pattern.
    for name in ("indexes", "warcs"):
        Path(name).symlink_to(given[name])
    for path, text in {
        Path("config.yaml"): json.dumps(_CONFIG),
        Path("templates/head_with_storage.html"): _HEAD,
        Path("templates/not_found.html"): (_HERE / "not_found.html").read_text(),
        Path("static/storage.js"): (_HERE / "storage.js").read_text(),
    }.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def _main() -> None:
    given = json.loads(sys.stdin.readline())
    with TemporaryDirectory(prefix="archivecrawl-replay-") as directory:
        os.chdir(directory)
        _write_files(given)
        print(f"port {_start(given['secret'], given['withheld'])}", flush=True)
        # Nothing reads the pipes from here on, and a full one would block the server.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        wait_read(sys.stdin.fileno())


if __name__ == "__main__":
    _main()
