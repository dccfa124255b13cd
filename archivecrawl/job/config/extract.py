"""`[extract]`: how responses are read for links."""

from typing import Annotated

from archivecrawl.job.config.values import PositiveCount, Section, Size


class ExtractConfig(Section):
    """How responses are read for links. Nothing here changes what is stored."""

    guess: Annotated[bool, "Whether to follow strings, as in scripts, that look like URLs."] = True
    max_failed_guesses: Annotated[
        PositiveCount, "Guessing stops on a host at this many failures. A success forgives four."
    ] = 36
    obey_nofollow: Annotated[
        bool, "Whether a robots meta tag or X-Robots-Tag header can forbid following links."
    ] = False
    max_size: Annotated[Size, "How much of a document is read, once decompressed."] = 64_000_000
    max_text_size: Annotated[
        Size, "The same for HTML, CSS, JavaScript and JSON, which take more memory to read."
    ] = 16_000_000
    max_links: Annotated[PositiveCount, "The most links taken from one document."] = 200_000
