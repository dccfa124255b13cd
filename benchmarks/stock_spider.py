"""What a Scrapy developer would write without us: a CrawlSpider with a warcio pipeline."""

import sys
from io import BytesIO
from pathlib import Path

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule
from warcio import StatusAndHeaders, WARCWriter


class WarcPipeline:
    def open_spider(self):
        self.file = Path("stock.warc.gz").open("wb")  # noqa: SIM115
        self.writer = WARCWriter(self.file)

    def close_spider(self):
        self.file.close()

    def process_item(self, item):
        response = item["response"]
        headers = list(response.headers.to_unicode_dict().items())
        record = self.writer.create_warc_record(
            response.url,
            "response",
            payload=BytesIO(response.body),
            http_headers=StatusAndHeaders(f"{response.status} OK", headers, protocol="HTTP/1.1"),
        )
        self.writer.write_record(record)
        return item


class StockSpider(CrawlSpider):
    name = "stock"
    allowed_domains = ("127.0.0.1",)
    everything = LinkExtractor(
        allow=r"^http://127\.0\.0\.1:",
        tags=("a", "area", "link", "img", "script", "object"),
        attrs=("href", "src", "data"),
        deny_extensions=(),
    )
    rules = (Rule(everything, callback="parse_start_url", follow=True),)

    def parse_start_url(self, response):
        yield {"response": response}


if __name__ == "__main__":
    settings = {"ITEM_PIPELINES": {WarcPipeline: 1}, "LOG_LEVEL": "ERROR"}
    settings |= {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
    process = AsyncCrawlerProcess(settings)
    process.crawl(StockSpider, start_urls=sys.argv[1:])
    process.start()
