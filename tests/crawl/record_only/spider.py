"""A user's spider that tells all it can see of each request in cases.json."""

import asyncio
import json
from contextlib import suppress
from hashlib import sha1
from pathlib import Path

from scrapy import Request, Spider, signals
from scrapy.exceptions import StopDownload
from scrapy.http import HtmlResponse
from twisted.internet.defer import AlreadyCalledError


class CasesSpider(Spider):
    name = "cases"

    async def start(self):
        self.record_ids = {}
        self.crawler.signals.connect(self.headers_received, signals.headers_received)
        self.crawler.signals.connect(self.bytes_received, signals.bytes_received)
        for case, arguments in json.loads(Path("cases.json").read_text()).items():
            arguments["meta"] = arguments.get("meta", {}) | {"case": case}
            yield Request(**arguments, errback=self.failed, dont_filter=True)

    def headers_received(self, request, body_length):
        request.meta["length"] = body_length
        if request.meta.get("stop") == "head":
            raise StopDownload(fail=False)

    def bytes_received(self, request):
        if request.meta.get("stop") == "body":
            raise StopDownload

    def parse(self, response):
        meta = response.meta
        self.record_ids[meta["case"]] = meta.get("warc_record_id")
        yield {
            "case": meta["case"],
            "url": response.url,
            "status": response.status,
            "class": type(response).__name__,
            "headers": dict(response.headers.to_unicode_dict()),
            "body": [len(response.body), sha1(response.body).hexdigest()],
            "flags": response.flags,
            "protocol": response.protocol,
            "address": None if meta.get("stop") else str(response.ip_address),
            "certificate": type(response.certificate).__name__,
            "length": meta.get("length"),
            "meta": sorted(meta.keys() - {"warc_record_id"}),
            "file_urls": meta.get("file_urls", []),
        }

    def failed(self, failure):
        meta = failure.request.meta
        yield {
            "case": meta["case"],
            "error": failure.type.__name__,
            "tries": meta.get("retry_times"),
        }

    def closed(self, reason):
        Path("record-ids.json").write_text(json.dumps(self.record_ids))
        Path("stats.json").write_text(json.dumps(self.crawler.stats.get_stats(), default=str))


class Canned:
    """A middleware that answers for one path itself."""

    def process_request(self, request):
        if request.url.endswith("/canned"):
            headers = {"Content-Type": "text/html", "Transfer-Encoding": "chunked"}
            return HtmlResponse(request.url, headers=headers, body=b'<a href="/next">made</a>')
        return None


class LogsOut:
    """An extension that downloads once the pipelines have closed."""

    @classmethod
    def from_crawler(cls, crawler):
        extension = cls()
        crawler.signals.connect(extension.log_out, signals.spider_closed)
        return extension

    async def log_out(self, spider):
        await asyncio.sleep(0.2)
        with suppress(AlreadyCalledError):  # Scrapy's own, after the download
            await spider.crawler.engine.download_async(Request(spider.settings["LOGOUT_URL"]))


class Insistent:
    def process_response(self, request, response):
        return request.copy() if response.status == 403 else response
