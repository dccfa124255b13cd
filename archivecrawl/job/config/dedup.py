"""`[dedup]`: what is stored only once."""

from typing import Annotated

from archivecrawl.job.config.values import Section


class DedupConfig(Section):
    """What is stored only once."""

    enabled: Annotated[bool, "Store a payload that is already archived as a revisit."] = True
