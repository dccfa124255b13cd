"""Import maps: their rules, and their way from a page to its modules."""

import json

import pytest

from archivecrawl.extract.script.import_maps import ImportMap
from archivecrawl.items import Entry
from tests.extract.reading import PAGE, SITE, assert_finds, chain, read, received
from tests.support.chromium import chromium
from tests.support.web import redirect, response

RULES = {
    "imports": {
        "lib/": "/v/lib/",
        "lib/deep/": "./deep/",
        "lib/one.js": "/one.js",
        "lib/barred/": None,
        "lib/no.js": None,
        "lib/bad/": "/no-slash",
        "lib/bare.js": "bare.js",
        "/old/": "/new/",
        "../js/a.js": "/js/a-123.js",
        "npm:x/": "/npm/",
    },
    "scopes": {"/s/": {"lib/": "/s-lib/"}, "/s/t/": {"t/": "/t/"}, "/u.js": {"lib/": "/u/"}},
}


def tag(rules):
    return f'<script type="importmap">{json.dumps(rules)}</script>'


def script(text):
    return response(
        text, content_type="text/javascript", headers=["Access-Control-Allow-Origin: *"]
    )


@pytest.mark.parametrize(
    ("importer", "specifier", "expected"),
    [
        ("/m.js", "lib/a/b.js", "/v/lib/a/b.js"),
        ("/m.js", "lib/deep/b.js", "/d/deep/b.js"),
        ("/m.js", "lib/one.js", "/one.js"),
        ("/m.js", "lib/barred/a.js", None),
        ("/m.js", "lib/no.js", None),
        ("/m.js", "lib/bad/a.js", None),
        ("/m.js", "lib/bare.js", None),
        ("/m.js", "lib/../secret.js", None),
        ("/m.js", "other/a.js", None),
        ("/m.js", "npm:x/a.js", None),
        ("/m.js", "./old/a.js", "/new/a.js"),
        ("/js/m.js", "./a.js", "/js/a-123.js"),
        ("/js/m.js", "./b.js", "/js/b.js"),
        ("/s/m.js", "lib/one.js", "/s-lib/one.js"),
        ("/s/t/m.js", "t/a.js", "/t/a.js"),
        ("/s/t/m.js", "lib/a.js", "/s-lib/a.js"),
        ("/s/m.js", "t/a.js", None),
        ("/u.js", "lib/a.js", "/u/a.js"),
        ("/u.json", "lib/a.js", "/v/lib/a.js"),
    ],
)
def test_a_modules_import_is_resolved_by_the_map_that_it_was_queued_with(
    importer, specifier, expected
):
    page = read(f'{tag(RULES)}<script type=module src="{importer}"></script>')
    [link] = [link for link in page.links if link.url == SITE + importer]
    entry = {"url": link.url, "import_map": link.import_map}
    module = read(f'import "{specifier}"', "text/javascript", **entry)
    assert [link.url for link in module.links] == ([SITE + expected] if expected else [])


def test_the_first_of_several_maps_wins_and_a_malformed_one_is_ignored():
    maps = [
        {"imports": {"a/": "/bad/", "x": "/bad.js"}, "scopes": {"/": []}},
        {"imports": {"a/": "/first/", "x": "/x.js"}},
        {"imports": {"a/": "/second/", "b/": "./b/", "x": "/y.js"}},
    ]
    inline = '<script type=module>import "a/1.js"; import("b/2.js")</script>'
    nested = f"<iframe srcdoc='{tag({'imports': {'a/': '/frame/', 'z': '/z.js'}})}'></iframe>"
    html = f"<base href=/base/>{nested}<script type=importmap>{{</script>{''.join(map(tag, maps))}"
    assert_finds("E:/x.js E:/z.js E:/first/1.js E:/base/b/2.js", html + inline)


def test_a_map_of_only_names_is_not_carried():
    page = read(tag({"imports": {"a": "/a.js", "b/c": "/c.js"}}))
    assert len(page.links) == 2
    for entry in map(page.follow, page.links):
        assert entry.key == Entry.for_seed(entry.url).key
        assert not entry.import_map


def test_a_worker_has_no_map():
    text = ImportMap({"": {"a/": f"{SITE}/a/"}}).as_text()[0]
    module = read('new Worker("/w.js"); import "/m.js"', "text/javascript", import_map=text)
    assert {link.url: link.import_map for link in module.links} == {
        f"{SITE}/w.js": "",
        f"{SITE}/m.js": text,
    }


def test_a_host_with_another_map_on_every_page_has_its_scripts_fetched_a_few_times():
    extractors, keys = chain(), set()
    for number in range(50):
        html = tag({"imports": {"a/": f"/{number}/"}}) + "<script src=/m.js></script>"
        extractors.extract_now(page := received(html, url=f"{PAGE}{number}"))
        keys |= {page.follow(link).key for link in page.links}
    assert len(keys) == 17


def test_a_huge_map_keeps_its_prefixes():
    rules = {f"/js/{n}.js": "/a.js" for n in range(2000)} | {"a/": "/a/"}
    page = read(tag({"imports": rules | {f"/js/x{n}.js": "/a.js" for n in range(2000)}}))
    [link] = page.links
    assert page.annotations == ["extractTrunc:importmap"]
    assert len(link.import_map) < 40_000
    assert ImportMap.from_text(link.import_map).resolve("a/b.js", PAGE) == f"{SITE}/a/b.js"


def test_a_crawl_that_is_stopped_and_resumed_requests_what_chromium_does(runner, web):
    cdn = web.url("", "cdn.localhost")
    main = '<script type=module src="/main.js"></script>'
    first = {"imports": {"extras/": "/v/extras/", "kit": f"{cdn}/kit", "/old/": "/new/"}}
    second = {"imports": {"extras/": "/never/"}, "scopes": {f"{cdn}/": {"extras/": f"{cdn}/x/"}}}
    web["/"] = response(f'{main}<a href="/mapped"></a>')
    web["/mapped"] = response(f'{tag(first)}{tag(second)}{main}<a href="/other"></a>')
    web["/other"] = response(tag({"imports": {"extras/": "/w/"}}) + main)
    web["/main.js"] = script('import "./shared.js"')
    web["/shared.js"] = script('import "extras/orbit.js"')
    web["/v/extras/orbit.js"] = script('import "kit"; export * from "../../old/a.js"')
    web["/kit"] = redirect("/kit@2/index", headers=["Access-Control-Allow-Origin: *"])
    web["/kit@2/index"] = script('import "extras/orbit.js"')
    web["/x/orbit.js"] = web["/new/a.js"] = web["/w/orbit.js"] = script("")

    def requested():
        hits, web.hits[:] = web.hits[:], []
        return {
            (hit.host, hit.path) for hit in hits if hit.path not in ("/robots.txt", "/favicon.ico")
        }

    with chromium() as browser:
        tab = browser.new_page()
        for path in ("/", "/mapped", "/other"):
            tab.goto(web.url(path))
    by_chromium = requested()
    toml = 'fetch.resolve = { "cdn.localhost" = "127.0.0.1" }'
    runner.crawl(web.url(), "-s", "limits.urls=6", toml=toml)
    assert "/x/orbit.js" not in web.paths()
    runner.crawl("--resume", "-s", "limits.urls=0", "--workers", "2")

    assert {("127.0.0.1", "/v/extras/orbit.js"), ("cdn.localhost", "/x/orbit.js")} <= by_chromium
    assert requested() == by_chromium
