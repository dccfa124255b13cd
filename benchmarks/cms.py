"""A real DokuWiki and a real WordPress on loopback, each with some content and an administrator.

Their pages link outward, so a job must exclude other hosts. They are Debian's:

    apt install dokuwiki wordpress wordpress-theme-twentytwentythree mariadb-server \\
        php-cli php-gd php-mysql php-xml
"""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable
from contextlib import contextmanager
from hashlib import md5, sha1
from typing import NamedTuple
from urllib.request import urlopen

from tests.support.crawling import wait_until
from tests.support.needs import free_port, is_listening, program

USER, PASSWORD = "keeper", "Lundi-og-kria-1874"
#: A GIF of one pixel.
PICTURE = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b")
ARTICLES = ["puffin", "tern", "raven", "eider", "gannet", "delete", "edit"]


class Site(NamedTuple):
    url: str
    login_url: str
    login_fields: dict[str, str]
    #: Gives the site's data by name, to be compared before and after a crawl.
    data: Callable[[], dict[str, str]]


@contextmanager
def _running(*command, until, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, start_new_session=True, **quiet, **options)
    try:
        wait_until(until)
        yield
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def _php_server(port, root, *options):
    command = [program("php"), *options, "-S", f"127.0.0.1:{port}", "-t", root]
    env = os.environ | {"PHP_CLI_SERVER_WORKERS": "3"}
    return _running(*command, env=env, until=lambda: is_listening(port))


def _run_php(code, *options):
    subprocess.run([program("php"), *options], input=f"<?php {code}", text=True, check=True)


@contextmanager
def dokuwiki(folder):
    conf, data, port = folder / "conf", folder / "data", free_port()
    kept = ["pages", "attic", "media", "media_attic", "locks"]
    for name in [*kept, *["meta", "media_meta", "cache", "index", "tmp", "log"]]:
        (data / name).mkdir(parents=True)
    conf.mkdir()
    (conf / "local.php").write_text(
        f"<?php $conf['savedir'] = '{data}'; $conf['useacl'] = 1; $conf['superuser'] = '@admin';"
        "$conf['subscribers'] = 1; $conf['updatecheck'] = 0; $conf['title'] = 'Birds';"
    )
    hashed = md5(PASSWORD.encode()).hexdigest()
    (conf / "users.auth.php").write_text(f"{USER}:{hashed}:Keeper:k@birds.test:admin,user\n")
    (conf / "acl.auth.php").write_text("* @ALL 0\n* @user 16\n")
    (data / "media/bird.gif").write_bytes(PICTURE)
    (folder / "preload.php").write_text(f"<?php define('DOKU_CONF', '{conf}/');")
    links = " ".join(f"[[{name}]]" for name in ARTICLES)
    _run_php(
        f"""define('DOKU_CONF', '{conf}/'); define('DOKU_INC', '/usr/share/dokuwiki/');
        require DOKU_INC . 'inc/init.php';
        foreach ([1, 2] as $version) {{
            foreach (explode(' ', 'start {" ".join(ARTICLES)}') as $id) saveWikiText(
                $id, "====== $id ======\\nVersion $version of $id. {links} {{{{:bird.gif}}}}", '');
            sleep(1);
        }}"""
    )

    def files():
        found = [path for name in kept for path in (data / name).rglob("*")]
        found += [*conf.iterdir(), *data.rglob("*.changes"), *data.rglob("*.mlist")]
        return {str(path): sha1(path.read_bytes()).hexdigest() for path in found if path.is_file()}

    url = f"http://127.0.0.1:{port}/"
    with _php_server(port, "/usr/share/dokuwiki", "-d", f"auto_prepend_file={folder}/preload.php"):
        yield Site(f"{url}doku.php", f"{url}doku.php?do=login", {"u": USER, "p": PASSWORD}, files)


@contextmanager
def wordpress(folder):
    root, socket, port = folder / "site", folder / "mysql.sock", free_port()
    url = f"http://127.0.0.1:{port}/"
    shutil.copytree("/usr/share/wordpress", root, ignore_dangling_symlinks=False)
    (root / "wp-config.php").write_text(
        f"""<?php define('DB_NAME', 'wp'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
        define('DB_HOST', 'localhost:{socket}'); $table_prefix = 'wp_';
        define('WP_HOME', '{url[:-1]}'); define('WP_SITEURL', WP_HOME);
        define('DISABLE_WP_CRON', true); define('WP_HTTP_BLOCK_EXTERNAL', true);
        foreach (['AUTH', 'LOGGED_IN', 'NONCE'] as $use) {{
            define("{{$use}}_KEY", "key of $use"); define("{{$use}}_SALT", "salt of $use");
        }}
        require_once ABSPATH . 'wp-settings.php';"""
    )
    options = ["--no-defaults", f"--datadir={folder}/db", f"--user={os.getuid()}"]
    subprocess.run([program("mariadb-install-db"), *options[:2]], check=True, capture_output=True)

    def query(statement):
        command = [program("mariadb"), "--no-defaults", f"--socket={socket}", "-Ne", statement]
        return subprocess.check_output(command, text=True).splitlines()

    def rows():
        # Logging in and out rewrites the sessions, and any visit may fill a cache.
        caches = ("_transient_", "session_tokens", "\tcron\t")
        tables = query("SHOW TABLES FROM wp")
        found = (f"{name}\t{row}" for name in tables for row in query(f"SELECT * FROM wp.{name}"))
        return {row[:200]: row for row in found if not any(word in row for word in caches)}

    server = [program("mariadbd"), *options, f"--socket={socket}", "--skip-networking"]
    with _running(*server, "--skip-grant-tables", until=socket.exists):
        query("CREATE DATABASE wp")
        _run_php(
            f"""define('WP_INSTALLING', true); function wp_mail() {{}}
            require '{root}/wp-load.php'; require ABSPATH . 'wp-admin/includes/upgrade.php';
            wp_install('Birds', '{USER}', 'k@birds.test', true, '', '{PASSWORD}');
            foreach (explode(' ', '{" ".join(ARTICLES)}') as $name) {{
                $id = wp_insert_post(['post_title' => $name, 'post_content' => "All about $name",
                    'post_author' => 1, 'post_status' => $name == 'tern' ? 'private' : 'publish']);
                wp_insert_comment(['comment_post_ID' => $id, 'comment_content' => 'Seen one']);
            }}"""
        )
        with _php_server(port, root):
            for query_string in ("", "?cat=1"):  # the first visitor's pages store two options
                urlopen(url + query_string).close()
            yield Site(url, f"{url}wp-login.php", {"log": USER, "pwd": PASSWORD}, rows)
