"""Opens pages in Chromium, whose every request is answered by the archive or by the crawl."""

from archivecrawl.stages import Builtin

DOWNLOADER_MIDDLEWARES = (
    Builtin("browser", "archivecrawl.crawl.browser.renderer.SkipFetchMiddleware", 2),
    # Last, so that no other can keep it from hearing how the fetch ended.
    Builtin("browser", "archivecrawl.crawl.browser.turns.Turns", 1_000_000),
)
# A pipeline, so that a page that waits for the browser takes up none of the crawl's connections.
ITEM_PIPELINES = (Builtin("browser", "archivecrawl.crawl.browser.renderer.Renderer", 0),)
