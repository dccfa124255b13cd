"""Runs the programs that an installation needs."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

from tests.support.crawling import wait_until
from tests.support.needs import is_listening, program


@contextmanager
def running(*command, until, **options):
    """Runs a server, from when `until()` is true to the end of the block."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, start_new_session=True, **quiet, **options)
    try:
        wait_until(until)
        yield
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def php_server(port, root, folder, *, rewrite=False, env=None, prelude=""):
    """Serves `root`, and runs the code `prelude` before each script.

    A path that names no file is a 404, as under Apache, or with `rewrite` goes to index.php.
    """
    (folder / "prelude.php").write_text(f"<?php {prelude}")
    missing = f"require '{root}/index.php';" if rewrite else "http_response_code(404);"
    (folder / "router.php").write_text(
        f"""<?php $path = rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]);
        if (file_exists('{root}' . preg_replace('~(?<=\\.php)/.*~s', '', $path))) return false;
        $_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
        unset($_SERVER['PATH_INFO']);
        {missing}"""
    )
    settings = [f"auto_prepend_file={folder}/prelude.php", "opcache.enable_cli=1"]
    settings += ["opcache.validate_timestamps=0", "opcache.file_update_protection=0"]
    command = [program("php"), *(f"-d{setting}" for setting in settings)]
    command += ["-S", f"127.0.0.1:{port}", "-t", root, folder / "router.php"]
    env = os.environ | {"PHP_CLI_SERVER_WORKERS": "3"} | (env or {})
    return running(*command, env=env, until=lambda: is_listening(port))


def run_php(code, given, env=None):
    """Runs PHP code, which finds the value `given` in `$given`."""
    script = f"<?php $given = json_decode(<<<'JSON'\n{json.dumps(given)}\nJSON, true);\n{code}"
    env = os.environ | (env or {})
    subprocess.run([program("php")], input=script, text=True, check=True, env=env)
