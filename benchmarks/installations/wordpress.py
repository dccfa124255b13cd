"""WordPress on MariaDB, with a default theme and permalinks by date and name."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from datetime import date, timedelta
from urllib.request import urlopen

from benchmarks.installations.content import FILES, articles, write_files
from benchmarks.installations.servers import php_server, run_php, running
from benchmarks.installations.site import PASSWORD, USER, Administration, Site
from tests.support.needs import free_port, program

_INSTALL = """
    define('WP_INSTALLING', true); function wp_mail() {}
    require "{$given['root']}/wp-load.php"; require ABSPATH . 'wp-admin/includes/upgrade.php';
    wp_install('Birds', $given['user'], 'k@birds.test', true, '', $given['password']);
    update_option('permalink_structure', '/%year%/%monthnum%/%day%/%postname%/');
    update_option('uploads_use_yearmonth_folders', 0);"""
_FILL = """
    require "{$given['root']}/wp-load.php"; require ABSPATH . 'wp-admin/includes/admin.php';
    wp_set_current_user(1); kses_remove_filters();
    foreach ([1, 2, 3] as $sample) wp_delete_post($sample, true);
    foreach ($given['posts'] as $post) {
        $post['post_category'] = [wp_create_category($post['category'])];
        $id = wp_insert_post($post);
        foreach ($post['files'] as $name) {
            $file = media_handle_sideload(
                ['name' => $name, 'tmp_name' => "{$given['files']}/$name"], $id);
            $shown = wp_get_attachment_image($file, 'medium') ?: $name;
            $url = wp_get_attachment_url($file);
            $post['post_content'] .= "<p><a href='$url'>$shown</a></p>";
            wp_update_post(['ID' => $id, 'post_content' => $post['post_content']]);
        }
        $parent = 0;
        foreach ($post['comments'] as $text) $parent = wp_insert_comment([
            'comment_post_ID' => $id, 'comment_content' => $text, 'comment_author' => 'A reader',
            'comment_parent' => $parent]);
    }
    flush_rewrite_rules(false);"""
#: The footer, with the lists that most blogs have beside their posts.
_FOOTER = "<!-- wp:archives /--><!-- wp:categories /--><!-- wp:tag-cloud /--><!-- wp:loginout /-->"


def _posts(url, private):
    """Each article with its URL and its post. Three are pages, and the menu lacks the orphan."""
    everything = articles()
    pages = [*everything[1:3], everything[-1]]
    days = {a.title: date(2023, 10, 2) + timedelta(11 * n) for n, a in enumerate(everything)}
    urls = {a.title: f"{url}{days[a.title]:%Y/%m/%d}/{a.title.lower()}/" for a in everything}
    urls |= {page.title: f"{url}{page.title.lower()}/" for page in pages}
    for article in everything:
        related = ", ".join(f'<a href="{urls[title]}">{title}</a>' for title in article.related)
        paragraphs = [*article.revisions[-1].paragraphs, related]
        post = {
            "post_type": "page" if article in pages else "post",
            "post_status": "private" if private and article.title == "Eider" else "publish",
            "post_title": article.title,
            "post_date": f"{days[article.title]} 12:00:00",
            "post_content": "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs),
            "tags_input": article.tags,
            "category": article.category,
            "files": article.files,
            "comments": [] if article in pages else article.comments,
        }
        yield article, urls[article.title], post


def _copy_program(root, menu):
    shutil.copytree("/usr/share/wordpress", root, ignore_dangling_symlinks=False)
    parts = root / "wp-content/themes/twentytwentythree/parts"
    (parts / "footer.html").write_text(_FOOTER)
    links = " ".join(f'<a href="{url}">{title}</a>' for title, url in menu.items())
    (parts / "header.html").write_text(f"<!-- wp:site-title /--><nav>{links}</nav>")


@contextmanager
def wordpress(folder, private=False):
    """If it is private, one post is only for the administrator."""
    root, socket, port = folder / "site", folder / "mysql.sock", free_port()
    url = f"http://127.0.0.1:{port}/"
    posts = list(_posts(url, private))
    _copy_program(root, {a.title: at for a, at, post in posts[:-1] if post["post_type"] == "page"})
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

    content = {at: article.marker for article, at, _ in posts}
    content |= {f"{url}wp-content/uploads/{name}": body for name, body in FILES.items()}
    login = Administration(f"{url}wp-login.php", {"log": USER, "pwd": PASSWORD}, rows)
    server = [program("mariadbd"), *options, f"--socket={socket}", "--skip-networking"]
    server += ["--skip-grant-tables", "--innodb-flush-log-at-trx-commit=0"]
    with running(*server, until=socket.exists):
        query("CREATE DATABASE wp")
        write_files(folder / "files")
        given = {"root": str(root), "user": USER, "password": PASSWORD, "files": f"{folder}/files"}
        run_php(_INSTALL, given)
        run_php(_FILL, given | {"posts": [post for _, _, post in posts]})
        with php_server(port, root, folder, rewrite=True):
            for query_string in ("", "?cat=1"):  # the first visitor's pages store two options
                urlopen(url + query_string).close()
            yield Site(url, content, administration=login)
