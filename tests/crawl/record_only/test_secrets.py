import sys

from tests.crawl.record_only.project import ADDON
from tests.support.archive import Archive
from tests.support.proxy import act_as_proxy
from tests.support.web import page, redirect, response

SPIDER = """
import scrapy
from scrapy.http import JsonRequest

class Shop(scrapy.Spider):
    name = "shop"

    async def start(self):
        yield scrapy.Request(f"{self.club}login", self.log_in)
        yield JsonRequest(f"{self.api}login", data={"password": "json-pw"}, callback=self.use)
        yield scrapy.Request(f"{self.api}keyed?api_key=q1&page=2", headers={"X-Api-Key": "h1"})
        yield scrapy.Request(self.public, meta={"proxy": self.proxy})
        yield scrapy.FormRequest(f"{self.public}search", formdata={"q": "owl"}, cookies={"a": "is"})

    def log_in(self, response):
        yield scrapy.FormRequest(response.url, formdata={"name": "form-user", "pw": "form-pw"})

    def use(self, response):
        token = response.json()["access_token"]
        yield scrapy.Request(self.api, headers={"Authorization": f"Bearer {token}"})

    def parse(self, response):
        pass
"""
PUBLIC = response("public", headers=["Set-Cookie: session=0123456789abcdef0"])


def test_the_add_on_masks_a_spiders_secrets(runner, make_web):
    club, api, public = make_web(), make_web("127.0.0.2"), make_web()
    proxy = act_as_proxy(make_web(), "owl:proxy-pw")
    form = response('<input type="password">', headers=["Set-Cookie: early=first-cookie"])
    welcome = redirect("/", headers=["Set-Cookie: in=second-cookie"])
    club["/login"], club["/"] = lambda hit: welcome if hit.body else form, page()
    api["/login"] = response('{"access_token": "t0ken-from-api"}', content_type="application/json")
    api.default, public.default = page(), PUBLIC
    runner.write("shop.py", SPIDER)
    arguments = [f"-aclub={club.url()}", f"-aapi={api.url()}"]
    arguments.append(f"-apublic={public.url(host='localhost')}")
    arguments.append(f"-aproxy={proxy.url().replace('//', '//owl:proxy-pw@')}")
    runner.env = {name: value for name, value in runner.env.items() if "_proxy" not in name.lower()}
    command = sys.executable, "-m", "scrapy", "runspider", "shop.py", f"-s{ADDON}", *arguments

    runner.finish(runner.spawn(*command, "-sTELNETCONSOLE_ENABLED=0", "-sREMOTE_CONTROL_ENABLED=0"))

    archive = Archive(runner.path / "jobs" / "shop")
    secrets = ["json-pw", "=q1", ": h1", "form-user", "form-pw", "t0ken-from-api", "b3dsOnByb3h5"]
    assert archive.holding(*secrets, "first-cookie", "second-cookie") == []
    assert "second-cookie" in club.hits[-1].headers["cookie"]
    assert "Bearer t0ken-from-api" in [hit.headers.get("authorization") for hit in api.hits]
    assert archive.capture(api.url("/keyed?api_key=***&page=2")).headers["WARC-Masked"] == "true"
    search = archive.capture(public.url("/search", "localhost"))
    (sent,) = [hit.raw for hit in public.hits if hit.method == "POST"]
    assert (search.block, archive.companion(search, "request").block) == (PUBLIC, sent)
    archive.assert_whole()
