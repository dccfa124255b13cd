"""Documents that are huge, or made to be slow, or that kill the PDF reader."""

import asyncio
import sys
import threading

import brotli
import pytest

from archivecrawl.extract.chain import ExtractorChain
from archivecrawl.extract.html.extractor import HtmlExtractor
from archivecrawl.extract.pdf import PdfExtractor
from tests.extract.reading import pdf, read, received, short
from tests.support.web import page, response

# A child's peak starts at its parent's size, so the parent is a small one.
PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def bomb(start, filler, size):
    compressor = brotli.Compressor(quality=2, lgwin=24)
    piece = filler * (1_000_000 // len(filler))
    pieces = [start.encode(), *[piece] * (size // len(piece))]
    return b"".join(map(compressor.process, pieces)) + compressor.finish()


def test_a_document_is_read_up_to_the_size_limit():
    html = "<img src=a>" + " " * 100 + "<img src=b>"
    capture = read(html, settings={"max_text_size": 100})
    assert (short(capture), capture.annotations) == (["E:a"], ["extractTrunc:size"])
    assert read(html, settings={"max_text_size": len(html)}).annotations == []


def test_at_the_limit_on_links_it_is_the_embeds_that_are_kept():
    html = "".join(f'<a href="{number}">' for number in range(9)) + "<img src=a>"
    capture = read(html, settings={"max_links": 3})
    assert (short(capture), capture.annotations) == (["E:a", "L:0", "L:1"], ["extractTrunc:links"])
    assert read(html, settings={"max_links": 10}).annotations == []


def test_a_long_base_or_an_endless_stream_is_cut_short():
    html = f"<base href=/{'x' * 16_000}/>" + "".join(f"<a href={n}>" for n in range(500))
    assert len(read(html, settings={"max_links": 1000}).links) < 100
    stream = """<MPD mediaPresentationDuration="P999999D"><Period><AdaptationSet><Representation>
        <SegmentTemplate duration="1" media="always-the-same"/>"""
    assert read(stream, settings={"max_links": 1000}).annotations == ["extractTrunc:links"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mime", "fillers"),
    [
        ("text/html", ["<a ", '<a href="', '<p class="', "<!--[if", "<script>", "<title>"]),
        ("text/css", ["url( ", "/*", '"', "\\"]),
        ("text/javascript", ["=/[", "/*", '"\\', "`${", "`${}", ")/a"]),
        ("text/xml", ["<![CDATA[", "<a ", "<!", "<!--"]),
    ],
)
def test_what_is_never_closed_is_not_searched_again_and_again(mime, fillers):
    # In quadratic time, these would take hours.
    for filler in fillers:
        assert read(filler * 300_000, mime).links == []


@pytest.mark.parametrize(
    "filler", ["=a+", "={a:", '="a"+', "=({", ".p=a", "={1:2}[e]+", "'<src=\""]
)
def test_nor_is_what_looks_like_the_name_of_a_webpack_chunk(filler):
    assert read('"Loading chunk ";' + filler * 200_000, "text/javascript").links == []


def test_the_loop_runs_while_a_highly_compressed_page_is_read():
    body = bomb("", b"<img src=a>", 2_000_000)
    capture = received(body, headers=["Content-Encoding: br"])
    reading = threading.Event()

    class Watched(HtmlExtractor):
        def extract(self, document):
            reading.set()
            super().extract(document)
            reading.clear()

    async def count_turns():
        task, turns = asyncio.create_task(ExtractorChain([Watched()]).extract(capture)), 0
        while not task.done():
            await asyncio.sleep(0.001)
            turns += reading.is_set()
        return turns

    assert capture.size < 1000
    assert asyncio.run(count_turns()) > 3
    assert short(capture) == ["E:a"]


def test_compression_bombs_keep_a_crawl_under_300_mb(runner, web):
    # One character beyond the basic plane makes Python keep four bytes for each of the others.
    starts = {
        "/html": "<img src=/1><script>'\U0001f426",
        "/tag": "<img src=/2><img src='\U0001f426&amp;",
        "/xml": "<rss><link>/3</link><link>\U0001f426",
        "/pdf": "%PDF-1.4",
    }
    for path, start in starts.items():
        web[path] = response(bomb(start, b"x", 320_000_000), headers=["Content-Encoding: br"])
    web["/"] = page(*starts)

    crawl = [sys.executable, "-m", "archivecrawl", "crawl", "--job", "job", web.url()]
    peak = runner.finish(runner.spawn(sys.executable, "-c", PEAK_MEMORY, *crawl)).output.split()[-1]

    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 300_000_000
    assert {"/1", "/2", "/3"} <= set(web.paths())
    for path in starts:
        assert "extractTrunc:size" in runner.archive.line(web.url(path)).annotations


def test_the_pdf_reader_survives_a_bad_file_and_is_replaced_when_it_dies(monkeypatch):
    extractor = PdfExtractor()

    def extracted(body):
        capture = received(body, "application/pdf")
        ExtractorChain([extractor]).extract_now(capture)
        return short(capture) + capture.annotations

    assert extracted(b"%PDF-1.4 and no more") == ["pdf:unreadable"]
    assert extracted(pdf("/a")) == ["L:/a"]
    extractor._reader._process.kill()
    # As if it had died over the next file.
    monkeypatch.setattr(type(extractor._reader), "is_alive", True)
    assert extracted(pdf("/b")) == ["extractTrunc:pdf"]
    assert extracted(pdf("/c")) == ["L:/c"]
