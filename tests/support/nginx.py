"""A real nginx, serving folders on loopback."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.crawling import wait_until
from tests.support.needs import is_listening, program

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")
POSTGRESQL_DOCS = Path("/usr/share/doc/postgresql-doc-15/html")

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
events {{ worker_connections 4096; }}
http {{
    types {{
        text/html html; text/css css; application/javascript js; application/json json;
        image/png png; image/svg+xml svg; text/xml xml; text/plain txt;
    }}
    default_type application/octet-stream;
    access_log off;
    sendfile on;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    {servers}
}}
"""


@contextmanager
def nginx(directory, servers, port):
    """Runs nginx with these `server` blocks, one of which listens on 127.0.0.1 at `port`."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "nginx.conf").write_text(_CONFIG.format(servers=servers))
    process = subprocess.Popen(
        [program("nginx"), "-p", directory, "-c", "nginx.conf", "-e", "error.log"]
    )
    try:
        wait_until(lambda: is_listening(port))
        yield
    finally:
        process.terminate()
        process.wait()


def static_server(root, port):
    return f"server {{ listen 127.0.0.1:{port}; root {root}; }}"
