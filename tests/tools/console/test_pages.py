import io
import tomllib
import zipfile

import pytest

from archivecrawl.job.config.frontier import LimitsConfig
from archivecrawl.job.job import load_job
from tests.support.archive import Archive
from tests.support.crawling import wait_until
from tests.support.web import page, response

TABS = ("", "/seeds", "/settings", "/settings/text", "/frontier", "/logs", "/reports", "/files")


def test_the_form_changes_only_what_was_changed_and_keeps_comments(console):
    config = console.create("form") / "job.toml"
    written = "# Ours\n[Politeness]\nMin-Delay = '2s'  # agreed\nconnections = 3\n"
    written += "[dedup]\nenabled = false\n"
    config.write_text(written)
    config.chmod(0o600)
    shown = console.form("/jobs/form/settings")
    assert console.submit("/jobs/form/settings", shown).status == 303
    assert config.read_text() == written

    refused = console.submit("/jobs/form/settings", shown | {"limits.bytes": "lots"})
    assert refused.css("[aria-invalid]").attrib["value"] == "lots"
    assert "expected a size" in refused.text
    changes = {
        "politeness.min_delay": "5",
        "politeness.connections": "",
        "limits.bytes": "2GB",
        "scope.exclude": '\\.pdf$\r\n\r\n"quoted"',
        "profile": "own-site",
    }
    assert console.submit("/jobs/form/settings", shown | changes).status == 303
    assert tomllib.loads(config.read_text()) == {
        "profile": "own-site",
        "Politeness": {"Min-Delay": 5},
        "dedup": {"enabled": False},
        "limits": {"bytes": "2GB"},
        "scope": {"exclude": ["\\.pdf$", '"quoted"']},
    }
    assert "# Ours" in config.read_text()
    assert "# agreed" in config.read_text()
    assert config.stat().st_mode & 0o777 == 0o600


def test_the_editor_saves_neither_mistakes_nor_over_anothers_change(console):
    config, path = console.create("editor") / "job.toml", "/jobs/editor/settings/text"
    shown = console.form(path)
    refused = console.submit(path, shown | {"text": "[scope]\r\nmax_hop = 1"})
    assert "line 2: scope.max_hop" in refused.text
    assert "max_hop = 1" in refused.css("textarea::text").get()

    config.write_text("# from a terminal")
    refused = console.submit(path, shown | {"text": "# mine"})
    assert "changed elsewhere" in refused.text
    assert config.read_text() == "# from a terminal"
    console.submit(
        path, {"text": "# mine", "version": refused.css("[name=version]").attrib["value"]}
    )
    assert config.read_text() == "# mine"


def test_a_job_is_made_from_a_spreadsheet_then_copied_then_deleted(console):
    table = "\ufeffOur sites;\r\n\r\nName;URL\r\nA;http://sheet.test/a\r\n".encode()
    fields = {"seeds": "pasted.test", "from": "profile:own-site", "scope.mode": "host"}
    assert console.upload("/new", "s.csv", table, fields).headers["Location"] == "/jobs/pasted.test"
    assert "s.txt, line 1: this is not" in console.upload("/new", "s.txt", b"\xe9", fields).text

    console.submit("/new", {"from": "job:pasted.test", "name": "afrit-þess"})
    copy = console.jobs / "afrit-þess"
    config = tomllib.loads((copy / "job.toml").read_text())
    assert (config["profile"], config["scope"]) == ("own-site", {"mode": "host"})
    assert (copy / "seeds.txt").read_text().endswith("\npasted.test/\nhttp://sheet.test/a\n")

    assert console.submit("/jobs/afrit-%C3%BEess/delete", {"name": "afrit"}).status == 400
    assert copy.exists()
    console.submit("/jobs/afrit-%C3%BEess/delete", {"name": "afrit-þess"})
    assert not copy.exists()


def test_seeds_are_edited_and_added_to(console):
    seeds, path = console.create("seeded") / "seeds.txt", "/jobs/seeded/seeds"
    shown = console.form(path)
    assert "line 2" in console.submit(path, shown | {"seeds": "a.test\r\nmailto:a@b"}).text
    console.upload(path, "more.txt", b"b.test", shown | {"seeds": "# ours\r\na.test"})
    assert seeds.read_text() == "# ours\na.test\nb.test/\n"

    table = {"seeds": "note,url\r\nby letter,a.test"}
    console.upload(path, "more.txt", b"b.test", console.form(path) | table)
    assert seeds.read_text() == "# note,url\n# by letter,a.test\na.test/\nb.test/\n"


def test_a_profile_is_copied_and_edited(console):
    path = console.submit("/profiles/own-site/copy", {"name": "mine"}).headers["Location"]
    shown = console.form(path)
    assert "connections = 8" in shown["text"]
    assert "build on each other" in console.submit(path, shown | {"text": "profile='mine'"}).text
    console.submit(path, shown | {"text": "# For tests\n[limits]\nurls = 7"})
    assert "mineFor tests" in console.get("/profiles").text
    assert console.submit("/profiles/own-site", shown).status == 404
    assert console.submit("/profiles/own-site/copy", {"name": "../mine"}).status == 400


@pytest.mark.parametrize("config", ["", "[scope", "scope = 1", "\udcff"])
def test_no_page_breaks_on_a_job_that_is_new_or_faulty(console, config):
    job = console.jobs / "bare"
    job.mkdir(exist_ok=True)
    (job / "job.toml").write_bytes(config.encode(errors="surrogateescape"))
    for tab in (*TABS, "/delete", "/lookup?url=site.test"):
        answer = console.get(f"/jobs/bare{tab}")
        assert answer.status == 200 or "job.toml" in answer.text, tab


def test_a_test_crawl_is_small_and_leaves_the_job_untouched(console, web):
    web.default = page(*(f"/{number}" for number in range(100)))
    job = console.create("tried", web.url())
    (job / "lists").mkdir()
    (job / "lists/more.txt").write_text("more.test")
    (job / "job.toml").write_text(
        "scope.prefix_files = ['lists/more.txt']\nfrontier.redis = 'redis://127.0.0.1:1'\n"
        f"upload.to = '../../vault'\nnotify.urls = ['json://127.0.0.1:{web.port}/hook']"
    )
    assert "Rejected" in console.get("/jobs/tried/lookup?url=http://other.test/").text
    assert console.submit("/jobs/tried/test").headers["Location"] == "/jobs/tried-test"
    assert "limits.urls" in console.wait_for("tried-test", "finished")["reason"]
    assert len(set(web.paths()) - {"/robots.txt"}) == 25
    assert not (job / "warcs").exists()
    tested = load_job(console.jobs / "tried-test").config
    assert (tested.upload.to, tested.notify.urls) == ("", ())

    console.submit("/new", {"from": "job:tried-test", "name": "in-earnest"})
    copied = load_job(console.jobs / "in-earnest").config
    assert (copied.limits, copied.frontier) == (LimitsConfig(), load_job(job).config.frontier)


def test_the_frontier_steers_a_run_and_its_changes_survive_a_resume(console, endless_web):
    web, frontier = endless_web, "/jobs/steered/frontier"
    console.create("steered", web.url(host="held.test"))
    console.post("/api/jobs/steered/start")
    wait_until(lambda: "/page/1" in web.paths())
    host = wait_until(lambda: console.get(frontier).css("[name=host]::attr(value)").get())
    assert console.submit(f"{frontier}/hold", {"host": "unknown.test"}).status == 400
    assert console.submit(f"{frontier}/settings", {"limits.urls": "-1"}).status == 400
    assert "not a regular" in console.submit(f"{frontier}/preview", {"pattern": "("}).text
    console.submit(f"{frontier}/hold", {"host": host})
    console.submit(f"{frontier}/seeds", {"seeds": web.url(host="added.test")})
    console.submit(f"{frontier}/settings", {"politeness.min_delay": "50ms"})
    console.post("/api/jobs/steered/stop")

    held, added = len(web.paths("held.test")), len(web.paths("added.test"))
    console.post("/api/jobs/steered/resume")
    wait_until(lambda: len(web.paths("added.test")) > added + 5)
    assert len(web.paths("held.test")) == held
    shown = console.get(frontier)
    assert "held by the operator" in shown.text
    assert shown.css("[name='politeness.min_delay']").attrib["placeholder"] == "0.05 s"

    console.submit(f"{frontier}/release", {"host": host})
    wait_until(lambda: len(web.paths("held.test")) > held)
    console.submit(f"{frontier}/settings", {"limits.urls": "1"})
    assert "limits.urls" in console.wait_for("steered", "finished")["reason"]


def test_what_was_archived_is_shown_as_text_and_handed_over_inert(console, web):
    markup = "<i id=crawled>"
    body = f"<title>{markup}</title><script>1</script><a href=/missing></a><img src=/a.svg>"
    web["/"] = response(body, headers=[f"X-Note: {markup}"])
    web["/a.svg"] = response("<svg/>", content_type="image/svg+xml")
    web["/missing"] = response("", "404 Not Found", content_type=markup)
    job = console.create("shown", web.url())
    console.post("/api/jobs/shown/start")
    console.wait_for("shown", "finished")

    def capture_page(path):
        found = console.get(f"/jobs/shown/lookup?url={web.url(path)}")
        return console.get(found.css("a[href*='/capture?']").attrib["href"])

    views = console.get("/jobs/shown/reports").css(".segments a::attr(href)").getall()
    paths = [*(f"/jobs/shown{tab}" for tab in TABS), *views, "/", "/jobs", "/help", "/about"]
    for answer in [*map(console.get, paths), capture_page("/"), capture_page("/missing")]:
        assert answer.status == 200
        assert not answer.css("main i, main script, [style], style")
    assert f"X-Note: {markup}" in capture_page("/").text
    assert body in capture_page("/").text

    for path, content in (("/", body), ("/a.svg", "<svg/>")):
        payload = console.get(capture_page(path).css("a[download]").attrib["href"])
        assert payload.body == content.encode()
        assert payload.headers["Content-Type"] == "application/octet-stream"
        assert "sandbox" in payload.headers["Content-Security-Policy"]

    errors = console.get("/jobs/shown/logs?outcome=HTTP+errors&q=MISS")
    assert errors.css("td.url a::text").getall() == [web.url("/missing")]
    (next(job.glob("runs/*")) / "alerts.far-1a2b3c.log").touch()
    assert "Alerts (far-1a2b3c)" in console.get("/jobs/shown/logs").text
    statuses = console.get("/jobs/shown/reports?view=statuses&sort=-status")
    assert statuses.css(".code::text").getall()[:2] == ["404", "200"]

    (warc,) = (job / "warcs").iterdir()
    assert console.get(f"/jobs/shown/files/{warc.name}").body == warc.read_bytes()
    console.submit("/jobs/shown/package")
    wacz = zipfile.ZipFile(io.BytesIO(console.get("/jobs/shown/files/shown.wacz").body))
    assert wacz.read(f"archive/{warc.name}") == warc.read_bytes()
    Archive(job).assert_whole()
