"""A site that shows nothing without its scripts, none of whose URLs can be read off them."""

import gzip
import json
from urllib.parse import parse_qs, urlsplit

from tests.support.chromium import chromium
from tests.support.pywb import pywb
from tests.support.web import NOT_FOUND, page, redirect, response

SCROLLS = 4

APP = """
const at = (...parts) => parts.map(part => String.fromCharCode(47) + part).join("");
const add = (tag, properties) =>
  document.body.appendChild(Object.assign(document.createElement(tag), properties));
const get = async (...request) => (await fetch(...request)).json();
const search = word => get(at("api", "search"), {
  method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({word}),
});
(async () => {
  const bird = await get(at("api", "today"));
  add("h1", {textContent: bird.name});
  add("img", {src: at("pictures", bird.id * 6)});
  add("a", {href: at("birds", bird.id), textContent: "more"});
  for (const word of ["tern", "skua"]) add("p", {textContent: (await search(word)).found});
  let shown = 0;
  const more = async () => {
    const part = await get(at("api", "feed") + "?n=" + shown++);
    add("div", {textContent: part.text, style: "height: 1500px"});
    const end = add("hr");
    if (part.more) new IntersectionObserver(([seen], watcher) => {
      if (seen.isIntersecting) { watcher.disconnect(); more(); }
    }).observe(end);
  };
  more();
})();
"""
PICTURE = response(
    '<svg xmlns="http://www.w3.org/2000/svg" width="42" height="42"><circle r="20"/></svg>',
    content_type="image/svg+xml",
)
CONTENT = ["Puffin", "3 terns", "3 skuas", *(f"Sighting {n}" for n in range(SCROLLS))]


def as_json(**values):
    body = gzip.compress(json.dumps(values).encode(), mtime=0)
    return response(body, content_type="application/json", headers=["Content-Encoding: gzip"])


def scripted(script):
    return response(f"<!doctype html><body><script>{script}</script>")


def hidden(url):
    """An expression for a URL that no extractor can see through."""
    return f"String.fromCharCode({','.join(str(ord(letter)) for letter in url)})"


def serve(web):
    def feed(hit):
        if not hit.path.startswith("/api/feed?n="):
            return NOT_FOUND
        n = int(parse_qs(urlsplit(hit.path).query)["n"][0])
        return as_json(text=f"Sighting {n}", more=True)

    web["/"] = page("/app/", "/about")
    web["/about"] = page(text="about")
    web["/app/"] = response('<!doctype html><body><script src="/app.js"></script>')
    web["/app.js"] = response(APP, content_type="text/javascript")
    web["/api/today"] = redirect("/api/bird")
    web["/api/bird"] = as_json(name="Puffin", id=7)
    web["/api/search"] = lambda hit: as_json(found=f"3 {json.loads(hit.body)['word']}s")
    web["/pictures/42"] = PICTURE
    web["/birds/7"] = page(text="the puffin")
    web.default = feed


def assert_replays(job, web):
    web.stop()
    with pywb(job) as replay, chromium() as browser:
        tab = browser.new_page()
        tab.set_default_timeout(60_000)
        tab.goto(replay.url(web.url("/app/", "site.test")))
        for text in CONTENT:
            tab.get_by_text(text).wait_for()
            tab.evaluate("scrollTo(0, document.body.scrollHeight)")
        tab.wait_for_function("document.images[0].naturalWidth == 42")
        assert b"the puffin" in replay.get(web.url("/birds/7", "site.test"))[1]
