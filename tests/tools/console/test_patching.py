from tests.support.crawling import wait_until
from tests.support.web import in_turn, page, response, stall
from tests.tools.console.support import Console


def test_the_patch_button_repairs_a_crawl_and_the_figures_are_shown(runner, web):
    web["/"] = page(embeds=["/late.png"])
    web["/late.png"] = in_turn(response("", "500 Oops"), response("png", content_type="image/png"))
    runner.env["PATH"] = str(runner.path)  # no browser, which is slow and adds nothing here
    console = Console(runner)
    console.create("job", web.url())
    assert console.post("/api/jobs/job/patch").status == 409
    console.post("/api/jobs/job/start")
    console.wait_for("job", "finished")

    [button] = console.get("/jobs/job").css("form[action$='/patch']::attr(action)").getall()
    console.submit(button)
    console.wait_for("job", "finished")

    assert runner.archive.line(web.url("/late.png")).status == 200
    assert console.get("/jobs/job").css("#replay dd b::text").getall() == ["0%", "100%"]
    assert "0 of 1 (0%) before the patch, 1 of 1 (100%)" in console.get("/jobs/job/reports").text


def test_a_scheduled_crawl_waits_for_a_patch_and_is_not_used_up_by_it(runner, web):
    web["/"] = page(embeds=["/late.png"])
    web["/late.png"] = in_turn(response("", "500 Oops"), stall, page())
    runner.env["PATH"] = str(runner.path)
    console = Console(runner)
    console.create("job", web.url())
    console.post("/api/jobs/job/start")
    console.wait_for("job", "finished")
    console.post("/api/jobs/job/patch")
    wait_until(lambda: web.paths().count("/late.png") == 2)

    console.submit("/jobs/job/schedule", {"every": 1, "unit": "weeks", "first": "2001-01-01T03:00"})
    console.post("/api/jobs/job/stop")

    wait_until(lambda: web.paths().count("/") == 2, 20)
