"""A take-down binds a console and a crawl that are running already, and later ones."""

import json
import re
import threading

from tests.support.archive import Archive
from tests.support.commands import run, start_guest
from tests.support.crawling import wait_until
from tests.support.tools import with_pywb
from tests.support.web import page
from tests.tools.console.support import Console
from tests.tools.takedown.site import COPIES, PICTURE, SECRET


def write_qa(crawl, web):
    """Results as `qa` writes them. `/later` has those of a release that recorded no `loaded`."""
    loaded = {"/case": [], "/": ["/case/photo.gif"], "/cases": ["/cases"], "/later": None}
    (crawl / "screenshots").mkdir()
    pages = []
    for number, (path, paths) in enumerate(loaded.items()):
        (crawl / f"screenshots/{number}.png").write_bytes(b"a picture")
        fields = {} if paths is None else {"loaded": [web.url(each) for each in paths]}
        fields["script_errors"] = [SECRET] if path == "/" else []
        title = SECRET if path == "/case" else "harmless"
        pages += [{"url": web.url(path), "title": title, "screenshot": f"{number}.png", **fields}]
    results = {"run": crawl.name, "as_of": crawl.name, "made": 1, "total_pages": 5, "pages": pages}
    (crawl / "qa.json").write_text(json.dumps(results))


def test_the_console_withholds_releases_and_erases(runner, job, web):
    runner.env = with_pywb(runner.env)
    write_qa(crawl := Archive(job).runs[-1], web)
    console, url = Console(runner), web.url("/case")
    record = Archive(job).captures(url)[0]
    console.press("/jobs/job/package")
    prefix = re.search(r"/replay/\w{32}", console.get("/jobs/job/replay").body.decode())[0]
    form = {"url": url, "prefix": "yes", "reason": "order <b>17</b>"}
    place = f"url={url}&warc={record.filename}&offset={record.offset}"
    pages = [
        *(f"{prefix}/web/2999{way}/{url}" for way in ("mp_", "id_")),
        f"{prefix}/web/2999id_/{url.replace('http:', 'https:').replace('case', 'CASE/')}",
        *(f"/jobs/job/{page}" for page in (f"capture?{place}", f"capture/payload?{place}")),
        *(f"/jobs/job/{page}" for page in ("pages", "qa", f"qa?url={url}")),
    ]
    files = [
        f"{prefix}/web/2999id_/{url}/photo.gif?fuzzy=1",
        *(f"/jobs/job/files/{name}" for name in (record.filename, "job.wacz")),
        *(f"/jobs/job/qa/{number}.png" for number in (0, 1, 3)),
    ]

    def served():
        showing = [path for path in pages if SECRET.encode() in console.get(path).body]
        return showing + [path for path in files if console.get(path).status == 200]

    assert served() == pages + files
    assert "Say why" in console.press("/jobs/job/takedowns", form | {"reason": " "}).text

    said = console.press("/jobs/job/takedowns", form).text

    assert "4 captures withheld" in said and form["reason"] in said and "job.wacz" in said
    assert served() == []
    assert console.get(f"{prefix}/web/2999id_/{web.url(COPIES[0])}").body == PICTURE
    assert console.get("/jobs/job/qa/2.png").status == 200
    lookup = console.get(f"/jobs/job/lookup?url={url}").text
    assert form["reason"] in lookup and "Headers and payload" not in lookup
    assert "Not offered" in console.get("/jobs/job/files").text

    console.press("/jobs/job/takedowns/undo", form)
    assert SECRET in console.get("/jobs/job/pages").text
    assert [console.get(path).status for path in files[1:]] == [200] * 5

    console.press("/jobs/job/takedowns", form)
    assert "Nothing was erased" in console.press("/jobs/job/takedowns/erase", form).text
    assert "Erased" in console.press("/jobs/job/takedowns/erase", form | {"name": "job"}).text
    assert served() == [f"/jobs/job/files/{record.filename}"]
    assert console.get(f"{prefix}/web/2999id_/{web.url(COPIES[1])}").body == PICTURE
    assert [path.name for path in crawl.glob("screenshots/*")] == ["2.png"]
    assert SECRET not in (crawl / "qa.json").read_text()
    console.press("/jobs/job/package")
    assert console.get("/jobs/job/files/job.wacz").status == 200
    console.press("/jobs/job/package", {"format": "bagit", "run": crawl.name})
    assert [path.name for path in job.glob("bags/*/data/runs/*")] == [crawl.name]


def test_crawls_keep_off_it_from_that_moment_on(runner, make_web):
    web, taken_down = make_web(), threading.Event()
    web["/"] = lambda hit: taken_down.wait(60) and page("/case", "/cases", embeds=["/case/a.gif"])
    web.default = page()
    crawl = runner.start(web.url())
    wait_until(lambda: "/" in web.paths())
    command = ("takedown", runner.job, web.url("/case"), "--prefix", "--reason", "order 17")

    assert "is running" in run(*command, "--erase", "--yes")[1]
    assert run(*command)[0] == 0
    taken_down.set()

    result = runner.finish(crawl)
    assert result.line(web.url("/case")).annotations == "takedown"
    assert "This crawl looks good" in result.output
    assert "order 17" in run("why", runner.job, web.url("/case/a.gif"))[1]
    runner.run("patch", "job", "--no-browser")
    runner.finish(start_guest(runner, [{"url": web.url(path)} for path in ("/case/b", "/guest")]))
    assert [path for path in web.paths() if "case" in path or "guest" in path] == [
        *("/cases", "/guest")
    ]


def test_the_next_crawl_has_not_shrunk_and_no_seed_has_failed(runner, job, web):
    """`/later` has most of the bytes, and the pictures are linked only from what is taken down."""
    for path in ("/later", "/latest", *COPIES):
        run("takedown", job, web.url(path), "--reason", "order 17")

    result = runner.crawl(web.url(), web.url("/later"))

    report = json.loads((result.runs[-1] / "reports/report.json").read_text())
    assert (report["verdict"], report["shrunk"], report["lost"]) == ("good", [], [])
    assert [seed["outcome"] for seed in report["seeds"]] == ["taken down", "captured"]
