"""`[extract]`: how responses are read for links."""

from typing import Annotated

from archivecrawl.job.config.values import Section, Size


class ExtractConfig(Section):
    """How responses are read for links. Nothing here changes what is stored."""

    max_size: Annotated[Size, "How much of a document is read, once decompressed."] = 64_000_000
