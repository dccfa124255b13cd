"""Fossil and cgit, which software.toml does not know: trials of the learning alone.

They stay fair trials only while no rule is fitted to their URLs. They are Debian's:

    apt install fossil cgit git apache2
"""

import os
import subprocess
from contextlib import contextmanager
from datetime import datetime, timedelta

from benchmarks.installations.content import FILES, articles, prose, write_files
from benchmarks.installations.servers import running
from benchmarks.installations.site import USER, Site
from tests.support.needs import free_port, is_listening, program


def _day(number):
    return (datetime(2024, 3, 1, 12) + timedelta(3 * number)).isoformat()


@contextmanager
def fossil(folder):
    """A project with a wiki, files and three check-ins, all open to visitors."""
    repository, work, port = folder / "birds.fossil", folder / "work", free_port()
    env = os.environ | {"FOSSIL_HOME": str(folder), "USER": USER}
    work.mkdir()

    def run(*arguments, text=None):
        command = [program("fossil"), *arguments]
        options = {"cwd": work, "env": env, "input": text, "text": True}
        return subprocess.run(command, check=True, capture_output=True, **options).stdout

    def write_page(name, text, *, is_new=True):
        run("wiki", "create" if is_new else "commit", name, "--mimetype", "markdown", text=text)

    run("init", repository, "--project-name", "Birds", "--date-override", _day(0))
    run("open", repository)
    # Otherwise links are withheld from any visitor that does not run scripts.
    run("user", "capabilities", "nobody", "ghjorz")
    write_files(work)
    for number in (1, 2, 3):
        (work / "notes.txt").write_text(prose(f"notes {number}"))
        run("addremove")
        run("commit", "--no-warnings", "-m", prose(number, 1), "--date-override", _day(number))
    everything = articles()
    for article in everything:
        related = "".join(f"\n* [{title}](wiki?name={title})" for title in article.related)
        for number, revision in enumerate(article.revisions):
            write_page(
                article.title, "\n\n".join([*revision.paragraphs, related]), is_new=not number
            )
    links = "".join(f"\n* [{a.title}](wiki?name={a.title})" for a in everything[:6])
    write_page("Birds", f"{prose('Birds')}\n{links}")

    url = f"http://127.0.0.1:{port}/"
    content = {f"{url}wiki?name={article.title}": article.marker for article in everything}
    for name, body in FILES.items():
        hashed = run("sha3sum", name).split()[0]
        content[f"{url}raw/{hashed}?at={name}"] = body
    server = [program("fossil"), "server", repository, "--nojail", "--port", f"127.0.0.1:{port}"]
    with running(*server, env=env, until=lambda: is_listening(port)):
        yield Site(url, content)


def _commit_articles(work):
    """Makes a repository with a commit for each category and round of revisions."""

    def git(*arguments, day=0):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{_day(day)}Z")
        identity = ["-c", f"user.name={USER}", "-c", "user.email=k@birds.test"]
        env = os.environ | dates | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run([program("git"), *identity, *arguments], cwd=work, env=env, check=True)

    write_files(work)
    git("init", "-q", "-b", "main")
    everything = articles()
    categories = sorted({article.category for article in everything})
    for day, (version, category) in enumerate((n, c) for n in range(3) for c in categories):
        (work / category).mkdir(exist_ok=True)
        for article in everything:
            if article.category == category and version < len(article.revisions):
                text = "\n\n".join(article.revisions[version].paragraphs)
                (work / category / f"{article.title}.txt").write_text(text + "\n")
        git("add", ".")
        git("commit", "-qm", prose(f"commit {day}", 1), day=day)
    git("tag", "v1.0")


@contextmanager
def cgit(folder):
    """One repository of nine commits. Its content is the files of the last."""
    port, modules = free_port(), "/usr/lib/apache2/modules"
    _commit_articles(folder / "projects/birds")
    folder.chmod(0o755)  # Apache does not serve as root
    (folder / "cgitrc").write_text(
        "css=/static/cgit.css\nlogo=/static/cgit.png\nfavicon=/static/favicon.ico\n"
        f"virtual-root=/\nrepo.url=birds\nrepo.path={folder}/projects/birds/.git\n"
    )
    names = ["mpm_prefork", "authz_core", "alias", "cgi", "env", "mime"]
    (folder / "apache.conf").write_text(
        "".join(f"LoadModule {name}_module {modules}/mod_{name}.so\n" for name in names)
        + f"""ServerName 127.0.0.1
        Listen 127.0.0.1:{port}
        User nobody
        Group nogroup
        PidFile {folder}/apache.pid
        ErrorLog {folder}/apache.log
        TypesConfig /etc/mime.types
        Alias /static/ /usr/share/cgit/
        Alias /robots.txt /usr/share/cgit/robots.txt
        ScriptAlias / /usr/lib/cgit/cgit.cgi/
        SetEnv CGIT_CONFIG {folder}/cgitrc
        """
    )
    url = f"http://127.0.0.1:{port}/"
    content = {f"{url}birds/tree/{a.category}/{a.title}.txt": a.marker for a in articles()}
    content |= {f"{url}birds/plain/{name}": body for name, body in FILES.items()}
    server = [program("apache2"), "-f", folder / "apache.conf", "-DFOREGROUND"]
    with running(*server, until=lambda: is_listening(port)):
        yield Site(url, content)
