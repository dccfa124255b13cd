"""`[dedup]`: what is stored only once."""

from typing import Annotated

from archivecrawl.job.config.values import Section


class DedupConfig(Section):
    """What is stored only once."""

    enabled: Annotated[bool, "Store a payload that is already archived as a revisit."] = True
    conditional: Annotated[
        bool, "Ask the server whether an archived URL has changed, before it sends it again."
    ] = True
    sources: Annotated[
        tuple[str, ...],
        "Other archives whose payloads need no second copy: jobs, CDX, CDXJ or WARC files, or "
        "folders of them.",
    ] = ()
