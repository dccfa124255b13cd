"""`[scope]`: which URLs belong to the crawl."""

from typing import Annotated

from archivecrawl.job.config.values import Count, Pattern, Section


class ScopeConfig(Section):
    """Which URLs belong to the crawl."""

    max_hops: Annotated[Count, "How many links away from a seed to go."] = 20
    max_embed_hops: Annotated[Count, "How many embeds in a row to follow out of scope."] = 2
    exclude: Annotated[
        tuple[Pattern, ...], "URLs to leave out. Wins over every acceptance, embeds included."
    ] = ()
