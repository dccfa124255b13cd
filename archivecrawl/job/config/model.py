"""The typed model of job.toml: every key, its default and its help."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from archivecrawl import __version__
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.config.frontier import (
    BudgetsConfig,
    FrontierConfig,
    LimitsConfig,
    PolitenessConfig,
    RetryConfig,
    RevisitConfig,
)
from archivecrawl.job.config.preservation import MetadataConfig, NotifyConfig, UploadConfig
from archivecrawl.job.config.rule import OF_THE_SEEDS, RuleTable, kinds_in
from archivecrawl.job.config.scope import ScopeConfig
from archivecrawl.job.config.values import (
    Count,
    ImportPath,
    Line,
    Pattern,
    PositiveCount,
    PositiveSeconds,
    Seconds,
    Section,
    Size,
    site,
)


class BrowserConfig(Section):
    """Pages that are also opened in Chromium. It needs the extra `browser`."""

    pages: Annotated[tuple[Pattern, ...], "The URLs of the pages to render."] = ()
    auto: Annotated[
        bool, "Whether to try a few pages of each section, and go on where that finds more."
    ] = False
    trials: Annotated[
        PositiveCount, "`auto` leaves a section after this many pages in a row that add nothing."
    ] = 3
    chromium: Annotated[str, "The browser's program. Left out, it is looked for on PATH."] = ""
    pool: Annotated[PositiveCount, "How many pages each worker renders at once."] = 2
    timeout: Annotated[PositiveSeconds, "The most time for one page."] = 60
    settle: Annotated[Seconds, "A page is complete after this long without a request."] = 0.5
    scrolls: Annotated[Count, "The most screens to scroll down."] = 30
    script: Annotated[str, "A JavaScript file in the job's folder, to run in each page."] = ""
    screenshots: Annotated[bool, "Whether to archive a picture of each page's first screen."] = (
        False
    )
    connections: Annotated[PositiveCount, "How many of a page's requests a host gets at once."] = 4
    delay: Annotated[
        Seconds, "If set, a host gets a page's requests one at a time, this far apart."
    ] = 0
    max_requests: Annotated[PositiveCount, "The most requests that one page may make."] = 1000

    @property
    def is_used(self) -> bool:
        return bool(self.pages or self.auto)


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


class OperatorConfig(Section):
    """Who is crawling, as told to web servers and recorded in each WARC."""

    contact: Annotated[Line, "A URL or address where site owners can reach you."] = ""
    name: Annotated[Line, "The person or institution that runs the crawl."] = ""
    description: Annotated[Line, "What the crawl is for."] = ""
    user_agent: Annotated[Line, "Replaces the whole User-Agent header."] = ""
    robots_name: Annotated[
        Line, "The name to look for in robots.txt, or several with commas between them."
    ] = "archivecrawl"

    @property
    def full_user_agent(self) -> str:
        contact = f" +{self.contact}" if self.contact else ""
        return self.user_agent or f"Mozilla/5.0 (compatible; archivecrawl/{__version__}{contact})"


def filename_part(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"([A-Za-z0-9][\w.-]{0,99})?", value, re.ASCII):
        raise ValueError(f"{value!r} may have only letters, digits, dots, hyphens and underscores")
    return value


class WarcConfig(Section):
    """How captures are stored."""

    prefix: Annotated[str, filename_part, "Starts each file's name; the job's name if empty."] = ""
    max_size: Annotated[Size, "A new file is begun once this is reached; 0 for never."] = 10**9
    gzip_level: Annotated[
        int,
        Meta(ge=-1, le=9),
        "1 to 3 are fast; 4 to 9 are several times slower, and smaller. -1 chooses for each "
        "record, by what it saves and whether the crawl has time to spare.",
    ] = -1
    chunked_digest: Annotated[
        Literal["standard", "warcio"],
        "A chunked payload's digest leaves the framing out (`standard`), or in (`warcio`).",
    ] = "standard"
    keep_secrets: Annotated[
        bool, "Whether passwords, keys and logged-in sites' cookies are stored, and not masked."
    ] = False


Stage = Literal["prefetch", "fetch", "extract", "write", "postprocess"]


def _name(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"[\w-]*", value):
        raise ValueError(f'expected a name of letters, digits, "-" and "_", not {value!r}')
    return value


def _in_lower_case(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {name.lower(): rules for name, rules in table.items()}
    if len(lowered) < len(table):
        raise ValueError("has the same name twice, in different letter case")
    return lowered


class ProcessorTable(Section):
    """A class of your own, in one of the five stages."""

    stage: Annotated[Stage, "The stage that it joins."]
    use: Annotated[ImportPath, "Its module may be in the job's folder or the current one."]
    name: Annotated[
        str, _name, "What `[filters]` and the log call it. Left out, the name of its class."
    ] = ""
    order: Annotated[int, "Its place in the stage's Scrapy dictionary; 0 for the usual one."] = 0
    options: Annotated[dict[str, Any], "Keyword arguments for the class."] = field(
        default_factory=dict
    )


def _without_seeds(tables: list[Any]) -> list[Any]:
    for kind in kinds_in(tables):
        if kind in OF_THE_SEEDS:
            raise ValueError(f'a filter does not know the "{kind}". Put that rule in scope.rules')
    return tables


FilterTables = Annotated[
    dict[str, Annotated[tuple[RuleTable, ...], _without_seeds]],
    _in_lower_case,
    "Rules by stage or by processor name. The last rule with an opinion wins.",
]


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


# All of job.toml. A docstring here would be printed in docs/job-reference.md.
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
    untranslated: Annotated[
        tuple[str, ...],
        "What `import` could not take over from a Heritrix job, and would have narrowed or slowed "
        "the crawl. The job does not start until each entry is removed.",
    ] = ()
    operator: OperatorConfig = field(default_factory=OperatorConfig)
    metadata: MetadataConfig = field(default_factory=MetadataConfig)
    scope: ScopeConfig = field(default_factory=ScopeConfig)
    politeness: PolitenessConfig = field(default_factory=PolitenessConfig)
    retry: RetryConfig = field(default_factory=RetryConfig)
    fetch: FetchConfig = field(default_factory=FetchConfig)
    extract: ExtractConfig = field(default_factory=ExtractConfig)
    browser: BrowserConfig = field(default_factory=BrowserConfig)
    warc: WarcConfig = field(default_factory=WarcConfig)
    upload: UploadConfig = field(default_factory=UploadConfig)
    notify: NotifyConfig = field(default_factory=NotifyConfig)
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
