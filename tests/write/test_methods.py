from contextlib import closing
from http.client import HTTPConnection

from archivecrawl.job.job import load_job
from archivecrawl.tools.why import explain
from tests.support.commands import run, start_guest
from tests.support.pywb import pywb
from tests.support.sites import text

PART = '--B\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n{}\r\n'
PARTS = PART.format("a", "", "þ 1") + PART.format("f", '; filename="f.txt"', "two") + "--B--\r\n"
REQUESTS = [
    ("GET", "text/plain", b""),
    ("POST", "text/plain", b""),
    ("DELETE", "text/plain", b""),
    ("POST", "application/x-www-form-urlencoded", b"q=fr%C3%A9ttir+x&page=1"),
    ("POST", "application/x-www-form-urlencoded", b"q=fr%C3%A9ttir+x&page=2"),
    ("POST", "application/x-www-form-urlencoded", b"q=\xfe"),
    (
        "POST",
        "application/json",
        b'{"a": [1, 2.0, 2.5, {"b": null}], "c": {"a": true, "d": "x {y"}}',
    ),
    ("PUT", "text/plain", b'{"a": 1}'),
    ("POST", "text/plain", b"no JSON"),
    ("POST", "multipart/form-data; boundary=B", PARTS.encode()),
    ("POST", "application/octet-stream", bytes(range(256)) * 30),
]


def test_pywb_answers_each_request_with_its_own_response(runner, web):
    web["/api?v=1"] = lambda hit: text(hit.method.encode() + hit.body)
    web["/copy"] = text(b"POST")
    url = web.url("/api?v=1")
    requests = [
        {"url": url, "method": method, "headers": {"Content-Type": kind}, "body": body}
        for method, kind, body in REQUESTS
    ]
    runner.finish(start_guest(runner, requests))
    result = runner.finish(start_guest(runner, [{"url": web.url("/copy")}]))

    assert result.capture(web.url("/copy")).type == "response"
    methods = [record.method or "GET" for record in explain(load_job(runner.job), url).records]
    assert sorted(methods) == sorted(method for method, _, _ in REQUESTS)
    with pywb(runner.job) as replay:
        for method, kind, body in REQUESTS:
            with closing(HTTPConnection("127.0.0.1", replay.port, timeout=60)) as connection:
                connection.request(method, f"/job/2999id_/{url}", body, {"Content-Type": kind})
                answer = connection.getresponse()
                assert answer.read() == method.encode() + body
    assert run("verify", runner.job)[0] == 0

    indexes = {path: path.read_bytes() for path in runner.job.glob("indexes/*")}
    for path in indexes:
        path.unlink()
    run("recover", runner.job)
    assert {path: path.read_bytes() for path in indexes} == indexes
