"""The tables that say what is fetched when: politeness, retries, limits and order."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from archivecrawl.common.errors import did_you_mean
from archivecrawl.job.config.values import (
    Count,
    ImportPath,
    Pattern,
    PositiveCount,
    PositiveSeconds,
    Seconds,
    Section,
    Size,
    seconds,
)

ORDERS = ("breadth", "priority", "importance", "revisit")


def redis_url(value: Any) -> Any:
    schemes = ("redis://", "rediss://", "unix://")
    if isinstance(value, str) and value and not value.startswith(schemes):
        raise ValueError('expected a URL such as "redis://localhost:6379/0"')
    return value


def order_name(value: Any) -> Any:
    if isinstance(value, str) and "." not in value and value.lower() not in ORDERS:
        expected = f"expected one of {', '.join(ORDERS)} or an import path, not {value!r}."
        raise ValueError(expected + did_you_mean(value, ORDERS))
    return value


class PolitenessConfig(Section):
    """How hard any one host is pressed."""

    min_delay: Annotated[Seconds, "From the end of one fetch to the start of the next."] = 0.5
    delay_factor: Annotated[
        float, Meta(ge=0), "Wait this many times the last fetch's duration."
    ] = 5
    max_delay: Annotated[Seconds, "The most that `delay_factor` can make of the wait."] = 30
    connections: Annotated[PositiveCount, "Fetches at once, per host."] = 1
    per_address: Annotated[bool, "Hosts that share an IP address share one budget."] = False
    across_jobs: Annotated[
        bool, "Take turns at each host with the user's other jobs on this machine."
    ] = True
    robots: Annotated[
        Literal["obey", "ignore", "delay"],
        "`delay` keeps only to its Crawl-delay. robots.txt is always archived, and read for "
        "sitemaps.",
    ] = "obey"
    robots_validity: Annotated[
        Seconds, "How long a robots.txt holds before it is fetched again."
    ] = 86400
    max_crawl_delay: Annotated[Seconds, "The longest Crawl-delay that is honoured."] = 300
    max_retry_after: Annotated[Seconds, "The longest Retry-After that is honoured."] = 3600

    def honoured(self, crawl_delay: float) -> float:
        """How much of a Crawl-delay is kept to."""
        return 0 if self.robots == "ignore" else min(crawl_delay, self.max_crawl_delay)


class RetryConfig(Section):
    """What happens after a connection failure, a 429 or a 502 to 504."""

    attempts: Annotated[PositiveCount, "Attempts at one URL, in all."] = 4
    delay: Annotated[Seconds, "The first wait. It doubles with each attempt."] = 5
    max_delay: Annotated[Seconds, "Where the doubling ends."] = 900
    outage: Annotated[
        Seconds, "How long to wait for the network when many hosts fall silent at once."
    ] = 6 * 3600


class BudgetsConfig(Section):
    """What a host, seed or domain may cost in a run; 0 for no budget. The rest stays queued."""

    urls_per_host: Annotated[Count, "URLs fetched from one host."] = 0
    bytes_per_host: Annotated[Size, "Bytes received from one host."] = 0
    urls_per_seed: Annotated[Count, "URLs fetched that were reached from one seed."] = 0
    bytes_per_seed: Annotated[Size, "Bytes received for one seed."] = 0
    urls_per_domain: Annotated[
        Count, "URLs fetched from one registered domain. Links from other domains multiply it."
    ] = 0
    bytes_per_domain: Annotated[Size, "Bytes received from one domain, multiplied likewise."] = 0
    hosts_per_domain: Annotated[
        Count, "Hosts crawled in one domain besides the seeds' hosts, multiplied likewise."
    ] = 0

    @property
    def bind_domains(self) -> bool:
        return bool(self.urls_per_domain or self.bytes_per_domain or self.hosts_per_domain)


class LimitsConfig(BudgetsConfig):
    """When a run has had enough; 0 for no limit. DNS and robots.txt do not count."""

    seconds: Annotated[Seconds, "Time spent crawling."] = 0
    urls: Annotated[Count, "URLs fetched."] = 0
    bytes: Annotated[Size, "Bytes received."] = 0
    min_free_space: Annotated[Size, "The crawl pauses while the disk has less room."] = 200_000_000


class Priority(Section):
    """Adds to the priority of the URLs that meet all of its conditions."""

    priority: Annotated[int, Meta(ge=-(10**6), le=10**6), "Higher goes first."]
    pattern: Annotated[Pattern, "Searched for in the URL."] = ""
    hop: Annotated[str, Meta(pattern="^[LEXRIMS]*$"), "Any of these letters, as its last hop."] = ""


class RevisitConfig(Section):
    """How often URLs are fetched again, when `frontier.order` is `revisit`."""

    initial: Annotated[Seconds, "The first interval for every content type; 0 to go by type."] = 0
    initial_by_type: Annotated[
        dict[str, PositiveSeconds], "First intervals by the start of the type; the longest match."
    ] = field(default_factory=lambda: {"": 86400.0, "text/": 43200.0, "image/": 172800.0})
    min: Annotated[PositiveSeconds, "The shortest interval."] = 3600
    max: Annotated[PositiveSeconds, "The longest interval."] = 28 * 86400
    factor: Annotated[
        float, Meta(ge=1, le=100), "An interval is divided by this on a change, else multiplied."
    ] = 1.5
    compare: Annotated[
        Literal["content", "bytes"],
        "What shows that an HTML page changed: its main content, or any byte.",
    ] = "content"
    ignore: Annotated[
        tuple[Pattern, ...], "If given, pages are compared by their bytes with these left out."
    ] = ()
    poll: Annotated[
        Seconds, "The interval for feeds and front pages, whose new stories go first; 0 for none."
    ] = 0
    retire_after: Annotated[
        Count,
        "Unchanged visits in a row that end the revisits of an article or a picture; 0 for never.",
    ] = 0


class FrontierConfig(Section):
    """What is fetched next."""

    order: Annotated[
        str, order_name, "`breadth`, `priority`, `importance`, `revisit`, or an import path."
    ] = "breadth"
    priorities: Annotated[tuple[Priority, ...], "For every built-in order but `breadth`."] = ()
    sitemap_weight: Annotated[Count, "What a sitemap's priority of 1.0 is worth over one of 0."] = (
        10
    )
    use: Annotated[ImportPath, "A class that replaces the whole frontier."] = ""
    redis: Annotated[
        str,
        redis_url,
        "The Redis through which workers share the crawl, or any cluster node.",
    ] = ""
    shared: Annotated[bool, "Share the crawl through the Redis of scrapy-redis's settings."] = False
    shards: Annotated[
        int,
        Meta(ge=0, le=1024),
        "A new run's shards in Redis; 0 for one on a server, or 8 for each primary of a cluster.",
    ] = 0
    lease: Annotated[
        float,
        Meta(ge=1, le=86400),
        seconds,
        "How long a silent worker keeps its hosts before others get them.",
    ] = 60
    connections: Annotated[PositiveCount, "Fetches at once, over all hosts."] = 100

    @property
    def may_revisit(self) -> bool:
        """Whether a URL may be fetched twice in a run, as under any order of a user's."""
        return self.order.lower() not in ("breadth", "priority", "importance")

    @property
    def uses_redis(self) -> bool:
        return bool(self.redis or self.shared)
