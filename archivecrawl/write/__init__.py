"""Stores captures: WARC files, and an index for each."""

from archivecrawl.stages import Builtin

# After any pipeline of a user's, because the URL is finished in the same step that writes it.
ITEM_PIPELINES = (Builtin("warc", "archivecrawl.write.pipeline.WarcPipeline", 1000),)
DOWNLOADER_MIDDLEWARES: tuple[Builtin, ...] = ()
