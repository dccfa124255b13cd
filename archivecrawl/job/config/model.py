"""The typed model of job.toml: every key, its default and its help."""

from typing import Annotated, Any

from msgspec import field

from archivecrawl.job.config.browser import BrowserConfig
from archivecrawl.job.config.dedup import DedupConfig
from archivecrawl.job.config.extract import ExtractConfig
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.config.frontier import (
    BudgetsConfig,
    FrontierConfig,
    LimitsConfig,
    PolitenessConfig,
    RetryConfig,
    RevisitConfig,
)
from archivecrawl.job.config.operator import OperatorConfig
from archivecrawl.job.config.processors import FilterTables, ProcessorTable
from archivecrawl.job.config.scope import ScopeConfig
from archivecrawl.job.config.values import Section, site
from archivecrawl.job.config.warc import WarcConfig


class Override(Section):
    """Settings for part of the web. Where several match, the most specific has the last word."""

    match: Annotated[
        tuple[Annotated[str, site], ...],
        "A domain with its subdomains, as `example.is`, or a URL prefix, as `example.is/news/`.",
    ]
    politeness: PolitenessConfig = field(default_factory=PolitenessConfig)
    retry: RetryConfig = field(default_factory=RetryConfig)
    fetch: FetchConfig = field(default_factory=FetchConfig)
    extract: ExtractConfig = field(default_factory=ExtractConfig)
    limits: BudgetsConfig = field(default_factory=BudgetsConfig)
    revisit: RevisitConfig = field(default_factory=RevisitConfig)
    filters: FilterTables = field(default_factory=dict)


class JobConfig(Section):
    profile: Annotated[str, "Built in, or a file in `profiles/` beside the job folders."] = (
        "default"
    )
    seeds: Annotated[tuple[str, ...], "Where the crawl starts, together with seeds.txt."] = ()
    seeds_column: Annotated[
        str,
        "Where a table has its seeds: a column's title, letter or number, a sheet, or `Sheet!B`. "
        "Commas go between several. Needed only if more than one column could be meant.",
    ] = ""
    operator: OperatorConfig = field(default_factory=OperatorConfig)
    scope: ScopeConfig = field(default_factory=ScopeConfig)
    politeness: PolitenessConfig = field(default_factory=PolitenessConfig)
    retry: RetryConfig = field(default_factory=RetryConfig)
    fetch: FetchConfig = field(default_factory=FetchConfig)
    extract: ExtractConfig = field(default_factory=ExtractConfig)
    browser: BrowserConfig = field(default_factory=BrowserConfig)
    warc: WarcConfig = field(default_factory=WarcConfig)
    dedup: DedupConfig = field(default_factory=DedupConfig)
    frontier: FrontierConfig = field(default_factory=FrontierConfig)
    limits: LimitsConfig = field(default_factory=LimitsConfig)
    revisit: RevisitConfig = field(default_factory=RevisitConfig)
    filters: FilterTables = field(default_factory=dict)
    processors: Annotated[tuple[ProcessorTable, ...], "Classes of your own, in any stage."] = ()
    overrides: Annotated[
        tuple[Override, ...], "Other settings for some hosts, domains or URL prefixes."
    ] = ()
    scrapy: Annotated[dict[str, Any], "Any Scrapy setting. Dictionaries merge with ours."] = field(
        default_factory=dict
    )
