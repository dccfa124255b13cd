"""The corpus of CSS, JavaScript and JSON. Each row gives all that must be found."""

# ruff: noqa: E501 (a case to a line)

import pytest

from tests.extract.reading import PAGE, SITE, assert_finds

CSS = [
    ("p{a:url(a);b:URL( 'b' );c:url(\"c\")}", "E:a E:b E:c"),
    ("@import 'a'; @import url(b) print; @IMPORT/**/\"c\" layer(x);", "E:a E:b E:c"),
    ("@font-face{src:local('No'),url(a?#iefix) format('eot'),url(b)}", "E:a? E:b"),
    ("p{a:image-set('a' 1x type('image/png'),url(b) 2x);b:-webkit-image-set('c')}", "E:a E:b E:c"),
    (r"p{a:url(a\)b);b:u\72 l('\63 .png')}", "E:a)b E:c.png"),
    ("/* url(a) */ p{content:'url(b)';c:myurl(c);d:url(d e);e:url(#f);f:url(data:,x)}", ""),
    (r"@namespace svg url(http://ns.test/svg); .bg-\[url\(a\)\]{a:url(b)}", "E:b"),
    ("p{content:'open\n} q{a:url(a)} r{a:url(b", "E:a E:b"),
    ("p{}/*# sourceMappingURL=a.css.map */", "E:a.css.map"),
    ('@charset "latin1"; p{a:url(þ)}'.encode("latin-1"), "E:%C3%BE"),
]
CERTAIN = [
    ("import a from './a.js';import{b}from\"../b.js\";import'/c';", "E:a.js E:/b.js E:/c"),
    ("export * from './a.js'; await import( `./b.js` )", "E:a.js E:b.js"),
    ("import x from 'react'; import y from 'lodash/fp.js'; import(`./${z}.js`)", ""),
    ("new Worker('w.js'); navigator.serviceWorker.register('/sw.js')", "E:w.js E:/sw.js"),
    ("importScripts('a.js', 'b.js'); new URL('c.wasm', import.meta.url)", "E:a.js E:b.js E:c.wasm"),
    ("x = `${a ? `${b}//${c}` : {d: `/*`}.d}`; import('./a.js')", "E:a.js"),
    ("if (x) /\"/.test(y); a = b + /'/.source; import('./a.js')", "E:a.js"),
    ("import(/* webpackIgnore: true */ '/a')", "E:/a"),
    ("f()\n//# sourceMappingURL=a.js.map", "E:a.js.map"),
]
GUESSES = [
    ("f('/a.png', 'img/b.jpg', 'c.gif', '../d.html?x=1')", "X:/a.png X:img/b.jpg X:c.gif X:/d.html?x=1"),
    ("f('https://x.test/a', '//x.test/b.js')", "X:https://x.test/a X:http://x.test/b.js"),
    ("fetch('/api/a'); x.open('GET', '/b'); s.src = 'c.js'; ({nextUrl: '/e'})", "X:/api/a X:/b X:c.js X:/e"),
    (r"f('\/a\u002epng', '\x2fb.png', c ? 'd.png' : 'e.png')", "X:/a.png X:/b.png X:d.png X:e.png"),
    ("document.write('<img src=\"/a\"><p style=\"x:url(b.png)\">')", "X:/a X:b.png"),
    ("x = `<img src='a.png'>${f('b.png')}`", "X:a.png X:b.png"),
    ("a = /['\"]/g; b = c / 2, d = '/a.png' / e; return/'/.test('/b.png')", "X:/a.png X:/b.png"),
    ("popup('photo.asp?id=3', 'a.shtml', 'b.php')", "X:photo.asp?id=3 X:a.shtml"),
    ("x = `<p>${a ? `/a.png` : ''}<img src='/b.png'>${c}/d.png`", "X:/a.png X:/b.png"),
    ('e.exports = n.p + "img/a.1f.png"; n.p = "/app/"; f(n.p + "js/" + e)', "X:/app/img/a.1f.png"),
    ("f('/my owl.png', '<IMG SRC=/a BORDER=0><img src=\"/b c.png\">')", "X:/my%20owl.png X:/a X:/b%20c.png"),
    ("x = '<img srcset=\"/a.png 1x, /b.png 2x\">'", "X:/a.png X:/b.png"),
    ('m = {"/[id]": ["static/chunks/[id]-1f.js"]}', "X:static/chunks/[id]-1f.js"),
    ("f('app.min.js', 'main.0123abcd.js')", "X:app.min.js X:main.0123abcd.js"),
]  # fmt: skip
JUNK = [
    "emit('menu.opened'); d = '3/4/2031'; v = '1.2.3'; s = 'div.item'; m = 'text/html'",
    "f('Node.js', 'and/or', 'Europe/Oslo', 'a@b.test', 'www.x.test', '.png', '/', '//', 'os.path.json')",
    "f('http://www.w3.org/2000/svg', 'https://example.com/a.png', 'https://', 'https://x.test')",
    "f('/img/' + n + '.png', cdn + '/a.png', '/u/{id}.png', '/%s.png', `/${a}.png`, '/a.php?id=')",
    "({'./src/a.js': f, './b.js': g}); require('./c.js'); f('../node_modules/x/y.js')",
    "f('/a.png or /b.png', 'http error, see log.json', '/usr/bin/env node')",
    "// '/a.png'\n/* import './b.js' */",
    "$.post('/save.php'); x.open('POST', '/send.php'); baseUrl = '/static/'; f('/api/v1')",
    "f('see the file a.png', 'cdn.x.test/a.png', 'application/vnd.api.json', '/users/:id/a.json')",
]  # fmt: skip
#: What webpack 4 and 5 write, in a script at /dist/main.js.
WEBPACK = [
    ('r.u=e=>e+"."+{7:"aa",1e3:"bb"}[e]+".js",r.p=t', "E:/dist/7.aa.js E:/dist/1000.bb.js"),
    ('r.u=e=>"js/"+({7:"about"}[e]||e)+"."+{7:"aa",8:"bb"}[e]+".js",r.p="/app/"', "E:/app/js/about.aa.js E:/app/js/8.bb.js"),
    ('r.u=e=>"c/"+(({7:"x"})[e]||e)+"-"+({7:"aa","a-b":"bb"})[e]+".js",r.p=t+"../"', "E:/c/x-aa.js E:/c/a-b-bb.js"),
    ('function(e){return a.p+""+({}[e]||e)+"."+{3:"aa"}[e]+".chunk.js"};a.p=""', "E:3.aa.chunk.js"),
    ('n="css/"+({}[e]||e)+"."+{3:"31d6cfe0",4:"aa"}[e]+".css";a.p="//cdn.test/"', "E:http://cdn.test/css/4.aa.css"),
    ('r.u=e=>"chunks/"+e+".aa.js"', ""),
    ('i=r.p+"1f.png"', "X:/dist/1f.png"),
]  # fmt: skip
JSON = [
    ('{"a":["\\/a.png",{"url":"/b"}],"c":"https://x.test/c"}', "X:/a.png X:/b X:https://x.test/c"),
    ('{"html":"\\u003cimg src=\\"/a\\"\\u003e"}', "X:/a"),
    ("[\"<a href='unknown/base.html'><a href='http://x.test/'>\"]", "L:http://x.test/"),
    ('{"name":"x.y","type":"image/png","@id":"https://x.test/a","/key.png":1}', ""),
    (
        '{"file":"12/a.png","small":"a.png","next":"b.png","source":"https://x.test/up/12/a.png"}',
        "X:b.png X:https://x.test/up/12/a.png",
    ),
    (
        '["small/a.png", "http://x.test/big/a.png", "index.html", "http://x.test/index.html"]',
        "X:small/a.png X:http://x.test/big/a.png X:index.html X:http://x.test/index.html",
    ),
    ("[" * 5000 + '"/a.png", "icons"', "X:/a.png"),
    (
        '{"start_url":"/","icons":[{"src":"i"},7],"screenshots":[{"src":"s.png"}],'
        '"shortcuts":[{"url":"/go","icons":[{"src":"j"}]}]}',
        "L:/ E:i E:s.png L:/go E:j",
    ),
]


@pytest.mark.parametrize(("css", "expected"), CSS)
def test_css(css, expected):
    assert_finds(expected, css, "text/css")


@pytest.mark.parametrize(("script", "expected"), CERTAIN + GUESSES + [(x, "") for x in JUNK])
def test_javascript(script, expected):
    assert_finds(expected, script, "text/javascript")


@pytest.mark.parametrize(("json", "expected"), JSON, ids=range(len(JSON)))
def test_json(json, expected):
    assert_finds(expected, json, "application/json")


def test_imports_go_by_the_script_and_other_strings_by_its_page():
    script = "import './a.js'; new Worker('w.js'); f('b.png', './chunk.js')"
    expected = "E:a.js X:chunk.js E:/pages/w.js X:/pages/b.png"
    assert_finds(expected, script, "text/javascript", hops="E", via="http://site.test/pages/p")


def test_a_bundle_names_its_own_folder_whatever_page_runs_it():
    script = 'm.f=["assets/About-C2.css"];e=n.p+"assets/logo.svg";f("img/a.png")'
    entry = {"url": f"{SITE}/app/assets/index.js", "hops": "E", "via": f"{SITE}/birds/7"}
    expected = "X:/app/assets/About-C2.css X:/app/assets/logo.svg X:/birds/img/a.png"
    assert_finds(expected, script, "text/javascript", **entry)


@pytest.mark.parametrize(("runtime", "expected"), WEBPACK)
def test_the_files_that_webpack_loads_on_demand(runtime, expected):
    script = runtime + ';m="Loading chunk "+e'
    entry = {"url": f"{SITE}/dist/main.js", "hops": "E", "via": PAGE}
    assert_finds(expected, script, "text/javascript", **entry)


def test_guessing_can_be_turned_off():
    script = "import './a.js'; f('b.png')"
    assert_finds("E:a.js", script, "text/javascript", settings={"guess": False})
