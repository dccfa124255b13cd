"""A host's cookies go with it from one worker to the next."""

import shutil

from tests.support.redis import RedisServer
from tests.support.web import page, response


def test_cookies_go_to_another_machine_unless_they_are_secret(runner, web):
    def sets(*cookies, link):
        headers = [f"Set-Cookie: {cookie}" for cookie in cookies]
        return response(f'<a href="{link}">on</a>', headers=headers)

    web["www.open.test", "/"] = sets("own=1", "wide=2; Domain=open.test", "gone=3", link="/a")
    web["www.open.test", "/a"] = sets("gone=; Max-Age=0", "deep=4; Path=/c", link="/b")
    web["closed.test", "/"] = sets("session=hunter2-0123456789", link="/a")
    web["closed.test", "/a"] = page("/b")
    web["/b"] = page("/c")
    seeds = web.url("/", "www.open.test"), web.url("/", "closed.test")
    with RedisServer(runner.path / "redis") as redis:
        toml = f"""frontier.redis = "{redis.url}"
        fetch.credentials = [{{ site = "{seeds[1]}", user = "u", password = "p" }}]
        """
        runner.crawl(*seeds, toml=toml + "limits.urls_per_host = 3")
        assert "hunter2" not in repr(list(redis.as_commands()))
        shutil.rmtree(runner.job)

        runner.crawl("--resume", toml=toml)

    sent = {(hit.host, hit.path): hit.headers.get("cookie") for hit in web.hits}
    assert sent["www.open.test", "/b"] == "own=1; wide=2"
    assert sent["www.open.test", "/c"] == "deep=4; own=1; wide=2"
    assert (bool(sent["closed.test", "/a"]), sent["closed.test", "/b"]) == (True, None)
