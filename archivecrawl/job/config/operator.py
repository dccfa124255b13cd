"""`[operator]`: who is crawling."""

from typing import Annotated

from archivecrawl import __version__
from archivecrawl.job.config.values import Line, Section


class OperatorConfig(Section):
    """Who is crawling, as told to web servers and recorded in each WARC."""

    contact: Annotated[Line, "A URL or address where site owners can reach you."] = ""
    name: Annotated[Line, "The person or institution that runs the crawl."] = ""
    description: Annotated[Line, "What the crawl is for."] = ""
    user_agent: Annotated[Line, "Replaces the whole User-Agent header."] = ""
    robots_name: Annotated[Line, "The name to look for in robots.txt."] = "archivecrawl"

    @property
    def full_user_agent(self) -> str:
        contact = f" +{self.contact}" if self.contact else ""
        return self.user_agent or f"Mozilla/5.0 (compatible; archivecrawl/{__version__}{contact})"
