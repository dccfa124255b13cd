"""Packaging takes work in proportion to what is packaged."""

from pathlib import Path

from tests.support.commands import run
from tests.support.sites import DEDUP
from tests.support.web import NOT_FOUND, page, response


def test_the_files_opened_grow_no_faster_than_the_runs(runner, web, monkeypatch):
    web["/"] = page(*(f"/{n}" for n in range(10)))
    web["/robots.txt"] = web["/favicon.ico"] = web["/sitemap.xml"] = NOT_FOUND
    web.default = lambda hit: (
        b"HTTP/1.1 304 Same\r\n\r\n"
        if "if-none-match" in hit.headers
        else response(f"<title>{hit.path}</title>", headers=['ETag: "1"'] * (hit.path < "/5"))
    )
    runner.crawl(web.url(), toml=DEDUP)
    warc = runner.crawl().warcs[-1]
    lines = (runner.job / "indexes" / warc.name.replace(".warc.gz", ".cdxj")).read_text()
    opened, real_open = [], Path.open

    def counting_open(path, *arguments, **options):
        opened.append(path)
        return real_open(path, *arguments, **options)

    def files_opened(runs):
        for number in range(runs - 2):
            name = f"job-{3000 + number}0101000000000-00000"
            runner.write(f"jobs/job/runs/{name[4:18]}/seeds.txt", "")
            runner.write(f"jobs/job/warcs/{name}.warc.gz", warc.read_bytes())
            runner.write(
                f"jobs/job/indexes/{name}.cdxj", lines.replace(warc.name, f"{name}.warc.gz")
            )
        opened.clear()
        assert (
            f" {11 * runs} page(s)" in run("package", runner.job, "-o", runner.path / "job.wacz")[1]
        )
        return len(opened)

    monkeypatch.setattr(Path, "open", counting_open)
    assert files_opened(4) * 11 > files_opened(40)
