"""MediaWiki as its installer leaves it, with uploads and caches turned on."""

import subprocess
import time
from contextlib import contextmanager
from hashlib import md5
from pathlib import Path

from benchmarks.installations.content import FILES, articles, prose, write_files
from benchmarks.installations.servers import php_server, run_php
from benchmarks.installations.site import PASSWORD, USER, Site
from tests.support.needs import free_port, program

SOURCE = Path("/usr/share/mediawiki")
#: What each language calls the front page, and the namespaces of talk, categories and files.
_NAMES = {
    "en": ("Main_Page", "Talk", "Category", "File"),
    "is": ("Forsíða", "Spjall", "Flokkur", "Mynd"),
}
_FILL = """
    require "{$given['source']}/maintenance/Maintenance.php";
    class Fill extends Maintenance {
        function execute() {
            global $given;
            $services = MediaWiki\\MediaWikiServices::getInstance();
            $user = User::newFromName($given['user']);
            RequestContext::getMain()->setUser($user);
            foreach ($given['files'] as $name => [$path, $text]) {
                $file = $services->getRepoGroup()->getLocalRepo()->newFile($name);
                $file->upload($path, '', $text, 0, false, false, $user);
            }
            foreach ($given['edits'] as [$title, $text, $time]) {
                MWTimestamp::setFakeTime($time);
                $page = $services->getWikiPageFactory()->newFromTitle(Title::newFromText($title));
                $page->doUserEditContent(new WikitextContent($text), $user, '');
                DeferredUpdates::doUpdates();
            }
            MWTimestamp::setFakeTime(false);
            $services->getJobRunner()->run([]);
        }
    }
    $maintClass = Fill::class;
    require RUN_MAINTENANCE_IF_MAIN;"""


def _wikitext(article, revision):
    pictures = [f"[[File:{name}|thumb|{article.title}]]" for name in article.files]
    first, *rest = revision.paragraphs
    related = [f"* [[{title}]]" for title in article.related]
    parts = [*pictures, first, f"== {article.tags[0]} ==", *rest, f"== {article.tags[1]} =="]
    return "\n\n".join([*parts, "\n".join(related), f"[[Category:{article.category}]]"])


@contextmanager
def mediawiki(folder, language="en", settings=""):
    """`settings` is PHP for the end of LocalSettings.php."""
    root, port = folder / "site", free_port()
    url, env = f"http://127.0.0.1:{port}/", {"MW_CONFIG_FILE": f"{folder}/LocalSettings.php"}
    (root / "images").mkdir(parents=True)
    for path in [*SOURCE.glob("[a-z]*.php"), SOURCE / "resources", SOURCE / "skins"]:
        (root / path.name).symlink_to(path)
    install = [program("php"), SOURCE / "maintenance/install.php", "--dbtype=sqlite"]
    install += [f"--dbpath={folder}/db", f"--confpath={folder}", f"--server={url[:-1]}"]
    install += ["--scriptpath=", f"--lang={language}", f"--pass={PASSWORD}", "Birds", USER]
    subprocess.run(install, check=True, capture_output=True)
    with (folder / "LocalSettings.php").open("a") as file:
        file.write(
            f"""$wgEnableUploads = true; $wgUploadDirectory = '{root}/images';
            $wgFileExtensions[] = 'pdf'; $wgUseImageMagick = false; $wgMainCacheType = CACHE_DB;
            $wgCacheDirectory = '{folder}/cache'; $wgLocalisationCacheConf['store'] = 'array';
            $wgDBerrorLog = false; $wgDebugLogGroups = []; $wgJobRunRate = 0; {settings}"""
        )

    front, talk, category, media = _NAMES[language]
    *linked, orphan = everything = articles(language)
    # The front page links to some articles. The categories lead to the others.
    categories = sorted({article.category for article in linked})
    links = [article.title for article in linked[:6]] + [f":Category:{c}" for c in categories]
    texts = {f"{category}:{name}": prose(name, 2, language) for name in categories}
    texts |= {f"{talk}:{a.title}": a.comments[0] for a in linked[:6] if a.comments}
    texts[front] = prose(front, 4, language)
    endings = {front: "".join(f"\n* [[{link}]]" for link in links)}
    edits = [(a.title, _wikitext(a, revision)) for a in linked for revision in a.revisions]
    edits += [(title, text + endings.get(title, "")) for title, text in texts.items()]
    now = int(time.time())
    edits = [(*edit, now - 3600 * (len(edits) - n)) for n, edit in enumerate(edits)]
    edits[-1] = (*edits[-1][:2], now + 1)  # after the installer's version of the front page
    # The orphan has no category, and is too old for the recent changes.
    edits.insert(0, (orphan.title, "\n\n".join(orphan.revisions[-1].paragraphs), now - 10**8))
    write_files(folder / "files")
    files = {name: (f"{folder}/files/{name}", prose(name, 2, language)) for name in FILES}
    given = {"source": str(SOURCE), "user": USER, "files": files, "edits": edits}
    run_php(_FILL, given, env)

    texts |= {f"{media}:{name.capitalize()}": text for name, (_, text) in files.items()}
    content = {f"{url}index.php/{article.title}": article.marker for article in everything}
    content |= {f"{url}index.php/{title}": text.encode() for title, text in texts.items()}
    for name, data in FILES.items():
        hashed = md5(name.capitalize().encode()).hexdigest()
        content[f"{url}images/{hashed[0]}/{hashed[:2]}/{name.capitalize()}"] = data
    history = tuple(old.marker.encode() for a in linked for old in a.revisions[:-1])
    with php_server(port, root, folder, env=env):
        yield Site(url, content, history)
