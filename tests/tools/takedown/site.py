"""A site whose page `/case` is to be taken down, and whose picture other URLs repeat."""

from random import Random

from archivecrawl.job.archive.captures import captures_of, read_capture
from archivecrawl.job.folder import JobFolder
from tests.support.web import NOT_FOUND, page, response

#: In the page's body and title, and nowhere else.
SECRET = "defamatory"
PICTURE = b"GIF89a the same picture " * 50
SETTINGS = """
dedup.enabled = true
warc.max_size = "9kB"
processors = [{ stage = "write", use = "archivecrawl.write.mirror.MirrorWriter" }]
"""
COPIES = ("/copy-1.gif", "/copy-2.gif", "/copy-chunked.gif")
_CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: image/gif\r\nTransfer-Encoding: chunked\r\n\r\n"


def with_etag(body, content_type="text/html"):
    def answer(hit):
        if hit.headers.get("if-none-match") == '"1"':
            return b"HTTP/1.1 304 Same\r\n\r\n"
        return response(body, content_type=content_type, headers=['ETag: "1"'])

    return answer


def serve(web):
    """`/case/photo.gif` comes before its copies, which are revisits of it in a later WARC."""
    web["/robots.txt"] = web["/favicon.ico"] = web["/sitemap.xml"] = NOT_FOUND
    web["/"] = page("/case", "/cases", "/later", embeds=["/case/photo.gif"], text="front")
    web["/case"] = with_etag(f"<title>{SECRET}</title><p>a {SECRET} story</p>")
    web["/cases"] = with_etag("<title>Cases</title><p>a harmless list</p>")
    web["/later"] = page("/latest", text=Random(1).randbytes(10_000).hex())
    web["/latest"] = page(embeds=COPIES, text="latest")
    for path in ("/case/photo.gif", *COPIES[:2]):
        web[path] = with_etag(PICTURE, "image/gif")
    web[COPIES[2]] = _CHUNKED + b"%x\r\n%s\r\n0\r\n\r\n" % (len(PICTURE), PICTURE)


def payloads(job, url):
    folder = JobFolder(job)
    captures = (read_capture(folder, entry, 10_000) for entry in captures_of(folder, url))
    return [capture.exchange.payload.read() for capture in captures]
