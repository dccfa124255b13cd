"""A crawl's output in the viewers that people use: ReplayWeb.page in Chromium, and pywb."""

from tests.support.replaywebpage import replaywebpage
from tests.support.web import page
from tests.write.commands import run


def test_a_package_opens_in_replaywebpage(work, web):
    web["/"] = page("/puffin", text="Birds")
    web["/puffin"] = page(text="A puffin")
    work.crawl(web.url(host="site.test"))
    run("package", work.job, "-o", work.path / "job.wacz")

    with replaywebpage(work.path / "job.wacz") as viewer:
        assert web.url(host="site.test") in viewer.pages()
        assert "Birds" in viewer.go(web.url(host="site.test"))
        assert "A puffin" in viewer.click("a")
