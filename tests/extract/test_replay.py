"""A rich site is archived, taken down, and replayed by pywb in Chromium."""

import gzip
import struct
import zlib

import brotli

from tests.support.chromium import chromium
from tests.support.pywb import pywb
from tests.support.web import redirect, response

HOME = """<!doctype html><html lang=is><meta charset=utf-8><title>Lundar</title>
<link rel=stylesheet href=css/site.css><link rel=icon href=icon.png>
<script defer src=js/classic.js></script><script type=module src=js/main.js></script>
<h1>Lundar</h1>
<img srcset="img/small.png 400w, img/large.png 1600w" sizes=100vw>
<picture><source media="(min-width: 800px)" srcset=img/wide.png><img src=img/narrow.png></picture>
<img src="img/lundi á flugi.png"><img src=img/moved><img data-src=img/lazy.png>
<video poster=img/poster.png></video>
<svg><image href=img/drawn.png width=9 height=9 /></svg>
<p style="background: url(img/inline.png)">Text</p>
<iframe src=frame.html></iframe>
"""
CLASSIC = """for (const image of document.querySelectorAll('[data-src]')) {
    image.src = image.dataset.src;
}
window.display = async url => {
    const image = document.body.appendChild(new Image());
    image.src = url;
    await image.decode();
    document.title = 'Ready';
}"""
MAIN = """import {show} from './lib/show.js';
const {data} = await import('./lib/later.js');
show((await data).picture);"""
SHOW = "export const show = url => display(url);"
LATER = "export const data = fetch('/api/birds.json').then(answer => answer.json());"


def png():
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">2I5B", 8, 1, 8, 0, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(bytes(9)), b"IEND")
    return response(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)), content_type="image/png")


def gzipped_in_chunks(text, content_type):
    body = gzip.compress(text.encode())
    pieces = [body[start : start + 50] for start in range(0, len(body), 50)]
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nContent-Encoding: gzip\r\n"
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
    return f"{head}Transfer-Encoding: chunked\r\n\r\n".encode() + chunks


def serve_rich_site(web):
    web["/"] = redirect("/fuglar/", "301 Moved Permanently")
    web["/fuglar/"] = gzipped_in_chunks(HOME, "text/html")
    web["/fuglar/frame.html"] = response(
        "<img src='img/þ.png?nafn=þór'>".encode("latin-1"), content_type="text/html;charset=latin1"
    )
    web["/fuglar/css/site.css"] = gzipped_in_chunks(
        f"@import '{web.url('/font.css', 'fonts.test')}';"
        f"@import '{web.url('/brotli.css')}';"
        "h1 { font-family: Bird; background: image-set('../img/set.png' 1x) }",
        "text/css",
    )
    web["fonts.test", "/font.css"] = response(
        zlib.compress(b"@font-face { font-family: Bird; src: url(files/bird.woff2) }"),
        content_type="text/css",
        headers=["Content-Encoding: deflate"],
    )
    # pywb undoes Brotli only if it has brotlicffi, and passes it on only to a browser that asks
    # for it. Over plain HTTP, Chromium asks for it only of a loopback address.
    web["/brotli.css"] = response(
        brotli.compress(b"body { background: url(squeezed.png) }" * 9),
        content_type="text/css",
        headers=["Content-Encoding: br"],
    )
    web["/squeezed.png"] = png()
    web["fonts.test", "/files/bird.woff2"] = response(
        "wOF2", content_type="font/woff2", headers=["Access-Control-Allow-Origin: *"]
    )
    scripts = {"main": MAIN, "classic": CLASSIC, "lib/show": SHOW, "lib/later": LATER}
    for name, script in scripts.items():
        web[f"/fuglar/js/{name}.js"] = gzipped_in_chunks(script, "text/javascript")
    web["/api/birds.json"] = response(
        '{"picture": "/fuglar/img/listed.png"}', content_type="application/json"
    )
    web["/fuglar/img/moved"] = redirect(web.url("/arrived.png", "cdn.test"))
    web["cdn.test", "/arrived.png"] = web["/fuglar/icon.png"] = png()
    for name in "small large wide narrow lazy poster drawn inline set listed".split():  # noqa: SIM905
        web[f"/fuglar/img/{name}.png"] = png()
    web["/fuglar/img/lundi%20%C3%A1%20flugi.png"] = png()
    web["/fuglar/img/%C3%BE.png?nafn=%FE%F3r"] = png()


def visit(browser, proxy, url, width):
    """The URLs that were loaded. Nothing may fail."""
    loaded, failed = [], []
    page = browser.new_page(viewport={"width": width, "height": 900}, proxy={"server": proxy})
    page.on("response", lambda got: (failed if got.status >= 400 else loaded).append(got.url))
    page.on("requestfailed", lambda request: failed.append(request.url))
    page.on("pageerror", lambda error: failed.append(error.message))
    page.goto(url, wait_until="networkidle", timeout=120_000)
    assert failed == []
    page.wait_for_function("document.title === 'Ready'")
    for frame in page.frames:
        assert frame.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert failed == []
    page.close()
    return loaded


def test_a_rich_site_replays_with_no_failed_request(runner, web):
    serve_rich_site(web)
    seed = web.url("/", "birds.test")
    runner.crawl(seed)
    web.stop()

    # As a proxy, because pywb's rewriting of scripts breaks every module.
    with pywb(runner.job, proxy=True) as replay, chromium() as browser:
        proxy = f"http://127.0.0.1:{replay.port}"
        visits = [visit(browser, proxy, seed, width) for width in (400, 1600)]

    loaded = {url.rpartition("/")[2] for urls in visits for url in urls}
    paths = [route if isinstance(route, str) else route[1] for route in web.routes]
    # A headless browser shows no icon.
    assert {path.rpartition("/")[2] for path in paths} - loaded <= {"icon.png"}
