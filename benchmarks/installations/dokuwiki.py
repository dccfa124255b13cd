"""DokuWiki with its default template and URLs."""

from contextlib import contextmanager
from hashlib import md5, sha1

from benchmarks.installations.content import FILES, articles, prose, write_files
from benchmarks.installations.servers import php_server, run_php
from benchmarks.installations.site import PASSWORD, USER, Administration, Site
from tests.support.needs import free_port

SOURCE = "/usr/share/dokuwiki"
#: A revision is named by its second, so each round of edits waits for the next one.
_FILL = """
    define('DOKU_CONF', $given['conf']); define('DOKU_INC', $given['source']);
    $_SERVER += ['HTTP_HOST' => '', 'SERVER_PORT' => 0];
    require DOKU_INC . 'inc/init.php';
    foreach ($given['rounds'] as $number => $texts) {
        if ($number) time_sleep_until(time() + 1.05);
        foreach ($texts as $id => $text) saveWikiText($id, $text, '');
    }
    foreach (array_keys($given['rounds'][0]) as $id) idx_addPage($id);"""


def _id(article):
    return f"{article.category}:{article.title}".lower()


def _wikitext(article, revision, ids):
    pictures = [f"{{{{:{name}{'?200' * name.endswith('.png')}}}}}" for name in article.files]
    first, *rest = revision.paragraphs
    related = "\n".join(f"  * [[{ids[title]}]]" for title in article.related)
    parts = [f"====== {article.title} ======", *pictures, first, f"===== {article.tags[0]} ====="]
    return "\n\n".join([*parts, *rest, f"===== {article.tags[1]} =====", related])


@contextmanager
def dokuwiki(folder, private=False):
    """Anybody may read it and only users may edit it. If it is private, only they may read it."""
    conf, data, port = folder / "conf", folder / "data", free_port()
    kept = ["pages", "attic", "media", "media_attic", "locks"]
    for name in [*kept, *["meta", "media_meta", "cache", "index", "tmp", "log"]]:
        (data / name).mkdir(parents=True)
    conf.mkdir()
    (conf / "local.php").write_text(
        f"<?php $conf['savedir'] = '{data}'; $conf['useacl'] = 1; $conf['superuser'] = '@admin';"
        "$conf['subscribers'] = 1; $conf['updatecheck'] = 0; $conf['title'] = 'Birds';"
        "$conf['indexdelay'] = 0;"  # otherwise each page says `nofollow` for its first five days
    )
    hashed = md5(PASSWORD.encode()).hexdigest()
    (conf / "users.auth.php").write_text(f"{USER}:{hashed}:Keeper:k@birds.test:admin,user\n")
    (conf / "acl.auth.php").write_text(f"* @ALL {int(not private)}\n* @user 16\n")
    write_files(data / "media")

    *linked, orphan = everything = articles()
    ids = {article.title: _id(article) for article in linked}
    rounds = [
        {_id(a): _wikitext(a, a.revisions[n], ids) for a in linked if n < len(a.revisions)}
        for n in range(3)
    ]
    links = "".join(f"\n  * [[{page}]]" for page in ids.values())
    rounds[0]["start"] = f"====== Birds ======\n\n{prose('start')}\n{links}"
    run_php(_FILL, {"conf": f"{conf}/", "source": f"{SOURCE}/", "rounds": rounds})
    # The orphan is written as a file, so that the recent changes do not list it.
    page = data / "pages" / f"{_id(orphan).replace(':', '/')}.txt"
    page.write_text(_wikitext(orphan, orphan.revisions[-1], ids))

    def files():
        found = [path for name in kept for path in (data / name).rglob("*")]
        found += [*conf.iterdir(), *data.rglob("*.changes"), *data.rglob("*.mlist")]
        return {str(path): sha1(path.read_bytes()).hexdigest() for path in found if path.is_file()}

    url = f"http://127.0.0.1:{port}/"
    content = {f"{url}doku.php?id={_id(article)}": article.marker for article in everything}
    content[f"{url}doku.php?id=start"] = prose("start").encode()
    for name, body in FILES.items():  # a picture's page links to it with an empty `cache`
        content[f"{url}lib/exe/fetch.php?{'cache=&' * name.endswith('.png')}media={name}"] = body
    history = tuple(old.marker.encode() for a in linked for old in a.revisions[:-1])
    login = Administration(f"{url}doku.php?do=login", {"u": USER, "p": PASSWORD}, files)
    # index.php redirects under every server but PHP's own.
    prelude = f"""define('DOKU_CONF', '{conf}/');
        if ($_SERVER['SCRIPT_NAME'] == '/index.php') exit(header('Location: doku.php'));"""
    with php_server(port, SOURCE, folder, prelude=prelude):
        yield Site(f"{url}doku.php" if private else url, content, history, login)
