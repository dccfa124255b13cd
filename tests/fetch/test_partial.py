"""Downloads that break off, and 206 responses that nobody asked for."""

from tests.support.crawling import wait_until
from tests.support.web import in_turn, page, response, stall, then_close

FILM = bytes(range(250)) * 4
WHOLE = response(FILM, content_type="video/mp4")
HEAD = len(WHOLE) - len(FILM)


def drops_after(size):
    return then_close(WHOLE[: HEAD + size])


def falls_silent(hit):
    hit.send(WHOLE[: HEAD + 500])
    return stall


def partial_content(size, total=1000):
    headers = [f"Content-Range: bytes 0-{size - 1}/{total}"]
    return response(FILM[:size], "206 Partial Content", "video/mp4", headers)


def stored(archive, url):
    """Each record's status, the size of its body, and its mark."""
    return sorted(
        (r.status, len(r.block.partition(b"\r\n\r\n")[2]), r.headers.get("WARC-Truncated"))
        for r in archive.captures(url)
    )


def test_a_broken_download_is_retried_and_its_best_part_is_kept_only_if_need_be(runner, web):
    nothing, busy = then_close(b""), response("", "503 Busy")
    whole, best = [(200, 1000, None)], [(200, 700, "disconnect")]
    cases = {
        "/once": (in_turn(drops_after(500), WHOLE), whole),
        "/silent": (in_turn(falls_silent, WHOLE), whole),
        "/thrice": (in_turn(drops_after(500), nothing, drops_after(0), WHOLE), whole),
        "/always": (in_turn(drops_after(100), drops_after(700), drops_after(300)), best),
        "/then-nothing": (in_turn(drops_after(700), nothing), best),
        "/then-busy": (in_turn(drops_after(700), busy), [*best, *[(503, 0, None)] * 3]),
        "/then-gone": (in_turn(drops_after(700), web.default), [*best, (404, 9, None)]),
        "/tenth": (partial_content(100), [(206, 100, "unspecified")]),
        "/tenth-of-unknown": (partial_content(100, "*"), [(206, 100, "unspecified")]),
        "/tenth-once": (in_turn(partial_content(100), WHOLE), whole),
        "/all-in-206": (partial_content(1000), [(206, 1000, None)]),
    }
    web.routes |= {path: answer for path, (answer, _) in cases.items()}
    web["/half-a-page"] = in_turn(then_close(page("/found", "/lost")[:-20]), nothing)
    web["/"] = page(*cases, "/half-a-page")

    result = runner.crawl(web.url(), "-s", "fetch.timeout=1")

    for path, (_, records) in cases.items():
        # So many failures have the host probed, with a URL that it did serve.
        line, *probes = [line for line in result.log() if line.url == web.url(path)]
        assert [probe.annotations for probe in probes] == ["probe"] * len(probes), path
        assert stored(result, web.url(path)) == records * (1 + len(probes)), path
        status, size, mark = records[0]
        assert (line.status, line.size) == (status, str(size)), path
        assert ("Trunc" in line.annotations) == bool(mark), path
    assert "/found" in web.paths()
    assert "Cut short   7," in result.output
    problems = (result.runs[0] / "reports" / "problems.csv").read_text()
    assert '"cut short by the server",7,' in problems
    assert "/once" not in problems
    result.assert_whole()


def test_a_part_is_stored_if_the_crawl_stops_before_the_next_attempt(runner, web):
    web["/"] = page("/film", "/next")
    web["/film"] = drops_after(700)
    crawl = runner.start(web.url(), "-s", "retry.delay=600")
    wait_until(lambda: "/next" in web.paths())
    crawl.terminate()

    result = runner.finish(crawl, code=None)

    assert stored(result, web.url("/film")) == [(200, 700, "disconnect")]
    assert web.url("/film") not in [line.url for line in result.log()]
    result.assert_whole()
