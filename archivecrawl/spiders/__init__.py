"""The archive spider."""

from archivecrawl.stages import Builtin

# Just ahead of the scope, which has yet to judge the links of a capture that is rescued.
SPIDER_MIDDLEWARES = (
    Builtin("rescue", "archivecrawl.spiders.archive.CaptureOnErrorMiddleware", 11),
)
