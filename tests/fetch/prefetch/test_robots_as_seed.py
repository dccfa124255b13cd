import pytest

from tests.support.web import page, response


@pytest.mark.parametrize("others", [0, 2, 40])
def test_a_seed_that_is_robots_txt_is_fetched_once_and_reported(runner, web, others):
    web["/robots.txt"], web.default = response("User-agent: *"), page()
    url = web.url("/robots.txt")
    result = runner.crawl(*(web.url(f"/{n}") for n in range(others)), url)
    assert web.paths().count("/robots.txt") == 1
    assert f"200 CRAWLED {url}" in (result.runs[0] / "reports" / "seeds-report.txt").read_text()
