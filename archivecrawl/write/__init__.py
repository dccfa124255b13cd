"""Stores captures: WARC files, an index for each, and each payload only once."""

from archivecrawl.stages import Builtin

# After any pipeline of a user's, because the URL is finished in the same step that writes it.
ITEM_PIPELINES = (Builtin("warc", "archivecrawl.write.pipeline.WarcPipeline", 1000),)
DOWNLOADER_MIDDLEWARES = (
    Builtin("conditional", "archivecrawl.write.dedup.conditional.ConditionalMiddleware", 800),
)
