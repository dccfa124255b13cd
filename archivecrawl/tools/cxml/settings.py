"""What Heritrix's classes and their properties come to here, as one table."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from archivecrawl.job.folder import safe_name
from archivecrawl.tools.cxml import access, filters, identity
from archivecrawl.tools.cxml.bean_class import (
    BeanClass,
    Lost,
    Needless,
    Property,
    Setting,
    SwitchesOff,
)
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.spring.beans import Bean
from archivecrawl.tools.cxml.translation import Translation, flag, number

#: Heritrix's behaviour where ours differs. The file's own values replace these.
DEFAULTS: dict[str, tuple[Any, str]] = {
    "operator.robots_name": ("heritrix, archivecrawl", "What sites ask of Heritrix still holds"),
    "scope.seed_redirects": ("any", ""),
    "scope.guess_sitemap": (False, ""),
    "scope.linked_files": (False, ""),
    "scope.learn_traps": (
        False,
        "Heritrix learns no traps. true leaves calendars and facets early",
    ),
    "scope.max_repeats": (0, "The rules below say this"),
    "scope.max_path_depth": (0, "The rules below say this"),
    "scope.max_url_length": (2083, ""),
    "scope.max_redirects": (0, ""),
    "politeness.min_delay": (3, ""),
    "politeness.delay_factor": (5, ""),
    "politeness.max_delay": (30, ""),
    "politeness.max_crawl_delay": (300, ""),
    "extract.obey_nofollow": (True, ""),
    "frontier.connections": (25, ""),
    "dedup.enabled": (False, "The job had no history. true stores each payload only once"),
    "dedup.conditional": (False, "The job had no history. true asks what has changed"),
}
_TEN_YEARS = "3650d"


def _line(text: str) -> str | None:
    words = " ".join(text.split())
    return words if words and words != "[see override above]" else None


def _prefix(text: str) -> str | None:
    """Without what Heritrix fills in at a launch, such as `${launchId}`: our names have a time."""
    fixed = re.sub(r"\$\{[^${}]*+\}", "", text).strip(" ._-")
    return safe_name(fixed) if fixed else None


def _milliseconds(text: str) -> float:
    return number(text) / 1000


def _or_forever(read: Callable[[str], float]) -> Callable[[str], float | str]:
    return lambda text: seconds if (seconds := read(text)) > 0 else _TEN_YEARS


def _limit(unit: int = 1) -> Callable[[str], float | None]:
    """For a limit that 0 switches off."""
    return lambda text: count * unit if (count := number(text)) > 0 else None


def _quota(unit: int = 1) -> Callable[[str], float | None]:
    """For a limit that -1 switches off. Here 0 would, so the least is 1."""
    return lambda text: max(count * unit, 1) if (count := number(text)) >= 0 else None


def _if(wanted: bool, value: Any) -> Callable[[str], Any]:
    return lambda text: value if flag(text) == wanted else None


def _needless(why: str, names: str) -> dict[str, Property]:
    return dict.fromkeys(names.split(), Needless(why))


def _revisits(t: Translation, bean: Bean) -> None:
    with t.attempt(bean, "rescheduleDelaySeconds", blocks=False):
        if (seconds := t.number(bean, "rescheduleDelaySeconds", -1)) > 0:
            t.put_from(bean, "rescheduleDelaySeconds", "frontier.order", "revisit")
            for key in ("initial", "min", "max"):
                t.put_from(bean, "rescheduleDelaySeconds", f"revisit.{key}", seconds)


def _conditional_requests(t: Translation, bean: Bean) -> None:
    """Either header is sent only for a URL whose history was loaded."""
    fetchers = [each for each in t.source.beans.all if each.simple_class.endswith("FetchHTTP")]
    with t.attempt(bean, blocks=False):
        names = ("sendIfModifiedSince", "sendIfNoneMatch")
        if not fetchers or any(t.flag(f, name, default=True) for f in fetchers for name in names):
            t.put_from(bean, "", "dedup.conditional", True)


#: Properties that only hand one bean to another, in any class.
WIRING = _needless(
    "it only connects two beans",
    "bdb bdbModule serverCache loggerModule metadata metadataProvider frontier controller scope "
    "crawlController statisticsTracker credentialStore cookieStore cookieStorage seeds "
    "sheetOverlaysManager candidateChain fetchChain dispositionChain userAgentProvider "
    "uriUniqFilter contentDigestHistory canonicalizationPolicy queueAssignmentPolicy "
    "uriPrecedencePolicy costAssignmentPolicy queuePrecedencePolicy extractorParameters "
    "extractorJS extractorCSS frontierPreparer",
)
_DIGESTS = _needless("every payload gets a SHA-1 digest", "digestContent") | {
    "digestAlgorithm": Lost("digests are SHA-1", ("sha1", "sha-1"))
}
_BANDWIDTH = Lost(
    "there is no limit on bandwidth. Raise politeness.delay_factor and max_delay, or shape the "
    "machine's traffic",
    ("0",),
    True,
)
_PARALLEL = Setting("politeness.connections", number)
_QUEUES: dict[str, Property] = {
    "parallelQueues": _PARALLEL,
    "forceQueueAssignment": Lost("hosts cannot be made to share a queue", ("",), True),
    **_needless("a host has one queue", "deferToPrevious parallelQueuesRandomAssignment"),
}
_QUOTAS: dict[str, Property] = {
    f"{owner}Max{name}": Setting(f"limits.{counts}_per_host", _quota(unit))
    for owner in ("server", "host", "group")
    for counts, unit, names in (
        ("urls", 1, "FetchSuccesses FetchResponses NovelUrls"),
        ("bytes", 1024, "SuccessKb AllKb NovelKb"),
    )
    for name in names.split()
}
_FETCH_HTTP: dict[str, Property] = {
    "maxLengthBytes": Setting("fetch.max_size", _limit()),
    "timeoutSeconds": Setting("fetch.max_time", _or_forever(number)),
    "soTimeoutMs": Setting("fetch.timeout", _or_forever(_milliseconds), matters=False),
    "acceptCompression": Setting("fetch.accept_encoding", _if(True, "gzip, deflate"), False),
    "ignoreCookies": SwitchesOff("cookies"),
    "maxFetchKBSec": _BANDWIDTH,
    "httpBindAddress": Lost("the system chooses the address to connect from", ("",)),
    "sendReferer": Lost("Referer is always sent", ("true",)),
    "sslTrustLevel": Lost("certificates are checked only before a secret is sent", ("open",)),
    "defaultEncoding": Lost("a page's encoding is found as in a browser", ("iso-8859-1",)),
    **_needless("it counts only with a URL history", "sendIfModifiedSince sendIfNoneMatch"),
    **_needless(
        "requests are HTTP/1.1, and connections are kept alive",
        "useHTTP11 sendConnectionClose sendRange",
    ),
    **_DIGESTS,
}
_WRITER: dict[str, Property] = {
    "prefix": Setting("warc.prefix", _prefix, matters=False),
    "maxFileSizeBytes": Setting("warc.max_size", lambda text: max(number(text), 0), False),
    "maxTotalBytesToWrite": Setting("limits.bytes", _limit()),
    "writeRequests": Setting("fetch.request_records", flag, matters=False),
    "compress": Lost("WARCs are always compressed", ("true",)),
    "skipIdenticalDigests": Lost("a duplicate always gets a revisit record", ("false",)),
    "template": Lost(
        "files are named PREFIX-TIME-SERIAL.warc.gz", ("${prefix}-${timestamp17}-${serialno}",)
    ),
    "suffix": Lost("files are named PREFIX-TIME-SERIAL.warc.gz", ("",)),
    "directory": Lost("WARCs go to the job's folder `warcs`", ("${launchid}", ".")),
    "storePaths": Lost("WARCs go to the job's folder `warcs`", ("warcs",)),
    "writeMetadata": Lost("metadata records are always written", ("true",)),
    "chain": Lost("the kinds of record cannot be chosen"),
    "metadataItems": Lost("write what you need of them under [metadata]"),
    **_needless(
        "dedup.enabled decides on revisit records",
        "writeRevisitForIdenticalDigests writeRevisitForNotModified",
    ),
    **_needless(
        "each worker writes one file at a time, and commits it four times a second",
        "poolMaxActive poolMaxWaitMs maxWaitForIdleMs MaxWaitForIdleMs frequentFlushes "
        "writeBufferSize startNewFilesOnCheckpoint",
    ),
}
_HTML: dict[str, Property] = {
    "extractJavascript": Setting("extract.guess", _if(False, False)),
    "treatFramesAsEmbedLinks": Lost("a frame always counts as an embed", ("true",), True),
    "ignoreFormActionUrls": Lost("the action of a GET form is always a link", ("false",), True),
    "obeyRelNofollow": Lost("links with rel=nofollow are followed", ("false",), True),
    "extractOnlyFormGets": Lost("the action of a POST form is never a link", ("true",)),
    "extractValueAttributes": Lost(
        "an option's value is a guess. See extract.guess", ("true",), True
    ),
    **_needless(
        "HTML is read as a browser reads it",
        "ignoreUnexpectedHtml maxElementLength maxAttributeNameLength maxAttributeValueLength "
        "maxAttributeValLength",
    ),
}
_FETCH, _DISPOSITION, _CANDIDATE = "FetchChain", "DispositionChain", "CandidateChain"
#: Marks a queue assignment policy, which has an effect only if this property names it.
QUEUE_POLICY = "queueAssignmentPolicy"
_DONE, _NEEDLESS, _LOST = Outcome
_HISTORY = "To deduplicate against earlier crawls, list their WARC or CDX files in dedup.sources"
_DEDUP = {"dedup.enabled": True}


def _fetcher(more: dict[str, Property]) -> BeanClass:
    properties = _FETCH_HTTP | more
    return BeanClass(_DONE, "[fetch]", properties, _FETCH, ("fetch",), access.headers_and_proxy)


def _extractor(*names: str, properties: Mapping[str, Property] | None = None) -> BeanClass:
    about = f"the extractor {' and '.join(names)}"
    return BeanClass(_DONE, about, properties or {}, chain=_FETCH, filters=names)


#: By the classes' simple names, with a space between those that share an entry.
_CLASSES = {
    "CrawlMetadata": BeanClass(
        _DONE,
        "[operator] and [metadata]",
        {
            "jobName": Setting("metadata.collection", _line, matters=False),
            "description": Setting("operator.description", _line, matters=False),
            "operator": Setting("operator.name", _line, matters=False),
            "operatorFrom": Setting("fetch.headers.From", _line, matters=False),
            "organization": Setting("metadata.publisher", _line, matters=False),
            "audience": Setting("metadata.audience", _line, matters=False),
        },
        special=identity.crawl_metadata,
    ),
    "CandidateScoper": BeanClass(
        _DONE,
        "links are judged by scope.rules",
        _needless("scope.log lists the rejected links", "logToFile"),
        chain=_CANDIDATE,
    ),
    "FrontierPreparer": BeanClass(
        _NEEDLESS,
        "the frontier does this itself",
        {
            "preferenceDepthHops": Lost("see frontier.order", ("-1",)),
            "preferenceEmbedHops": Lost("see frontier.order", ("1",)),
            "queueAssignmentPolicy.parallelQueues": _PARALLEL,
        },
        chain=_CANDIDATE,
    ),
    "Preselector": BeanClass(
        _NEEDLESS,
        "each URL is judged again before its fetch",
        {"blockAll": SwitchesOff("fetch")}
        | _needless("each URL is judged again before its fetch", "recheckScope logToFile"),
        chain=_FETCH,
        special=filters.preselector,
    ),
    "PreconditionEnforcer": BeanClass(
        _DONE,
        "DNS and robots.txt come before a host's first URL",
        {
            "robotsValidityDurationSeconds": Setting(
                "politeness.robots_validity", _or_forever(number)
            ),
            "calculateRobotsOnly": Setting("politeness.robots", _if(True, "delay"), False),
            **_needless("an address is looked up again as it expires", "ipValidityDurationSeconds"),
        },
        chain=_FETCH,
    ),
    "QuotaEnforcer": BeanClass(
        _DONE,
        "budgets for each host and port, in which every fetch counts",
        _QUOTAS | _needless("URLs beyond a budget stay queued", "forceRetire"),
        chain=_FETCH,
    ),
    "RuntimeLimitEnforcer": BeanClass(
        _DONE,
        "a limit on the crawl's time",
        {"runtimeSeconds": Setting("limits.seconds", _limit(), default="86400")}
        | _needless("the crawl stops, and can be resumed", "expirationOperation"),
        chain=_FETCH,
    ),
    "FetchDNS": BeanClass(
        _DONE,
        "names are resolved, and the answers archived",
        _DIGESTS
        | _needless(
            "the system's own ways to resolve a name are used too",
            "acceptNonDnsResolves disableJavaDnsResolves",
        ),
        chain=_FETCH,
    ),
    "FetchHTTP": _fetcher({}),
    "FetchHTTP2": _fetcher(
        {
            "useHTTP2": Setting("fetch.http2", flag, matters=False, default="true"),
            "useHTTP3": Lost("HTTP/3 is not spoken", ("false",)),
        }
    ),
    "FetchFTP": BeanClass(
        _DONE,
        "ftp URLs are fetched, with the settings of [fetch]",
        {
            "username": Lost("give each site's user in [[fetch.credentials]]", ("anonymous",)),
            "password": Lost("give each site's password in [[fetch.credentials]]", ("password",)),
            "extractFromDirs": Lost("a folder's listing is always read", ("true",), True),
            "extractParent": Needless("the scope decides on a folder's parent"),
            "maxLengthBytes": Lost("fetch.max_size holds for FTP too", ("0",), True),
            "maxFetchKBSec": _BANDWIDTH,
            **_needless("[fetch] has the time limits", "timeoutSeconds soTimeoutMs"),
            **_DIGESTS,
        },
        chain=_FETCH,
    ),
    "FetchSFTP FetchWhois": BeanClass(_LOST, "this protocol is not fetched", chain=_FETCH),
    "ExtractorHTTP": _extractor(
        "http",
        "favicon",
        properties={"inferRootPage": Lost("a host's front page is not inferred", ("false",))},
    ),
    "ExtractorHTML AggressiveExtractorHTML JerichoExtractorHTML": _extractor(
        "html", properties=_HTML
    ),
    "ExtractorCSS": _extractor("css"),
    "ExtractorJS": _extractor("js", "json"),
    "ExtractorJson": _extractor("json"),
    "ExtractorXML": _extractor("xml"),
    "ExtractorDOC": _extractor("office"),
    "ExtractorRobotsTxt": _extractor("sitemap-lines"),
    "ExtractorSitemap": _extractor(
        "sitemap",
        properties={
            "urlPattern": Lost("a sitemap is known by its content", ("",)),
            "enableLenientExtraction": Needless("the scope decides on a sitemap's URLs"),
        },
    ),
    "ExtractorPDF ExtractorPDFContent": _extractor(
        "pdf", properties=_needless("extract.max_size bounds what is read", "maxSizeToParse")
    ),
    "ExtractorSWF ExtractorUniversal ExtractorURI ExtractorImpliedURI ExtractorMultipleRegex "
    "ExtractorYoutubeDL ExtractorChrome BrowserProcessor": BeanClass(
        _LOST, "no extractor here looks for those links. See [browser]", chain=_FETCH
    ),
    "ExtractorHTMLForms FormLoginProcessor": BeanClass(
        _LOST, "give each login's page and fields in [[fetch.logins]]", chain=_FETCH
    ),
    "WARCWriterProcessor WARCWriterChainProcessor NasWARCProcessor": BeanClass(
        _DONE, "[warc]", _WRITER, _DISPOSITION, ("write",)
    ),
    "ARCWriterProcessor": BeanClass(
        _DONE, "WARC files are written in place of ARC", _WRITER, _DISPOSITION, ("write",)
    ),
    "MirrorWriterProcessor Kw3WriterProcessor": BeanClass(
        _LOST, "WARC files are written. docs/output.md has the mirror writer", chain=_DISPOSITION
    ),
    "CandidatesProcessor": BeanClass(
        _DONE,
        "accepted links are queued",
        {
            "seedsRedirectNewSeeds": Setting(
                "scope.seed_redirects", lambda text: "any" if flag(text) else "none"
            ),
            "processErrorOutlinks": Lost("an error page gives only its embeds", ("false",)),
        },
        _DISPOSITION,
        ("extract",),
    ),
    "DispositionProcessor": BeanClass(
        _DONE,
        "[politeness]",
        {
            "delayFactor": Setting("politeness.delay_factor", number),
            "minDelayMs": Setting("politeness.min_delay", _milliseconds),
            "maxDelayMs": Setting("politeness.max_delay", _milliseconds),
            "respectCrawlDelayUpToSeconds": Setting("politeness.max_crawl_delay", number),
            "maxPerHostBandwidthUsageKbSec": _BANDWIDTH,
            "forceRetire": SwitchesOff("fetch"),
        },
        chain=_DISPOSITION,
    ),
    "ReschedulingProcessor": BeanClass(_DONE, "[revisit]", chain=_DISPOSITION, special=_revisits),
    "PersistLoadProcessor FetchHistoryProcessor": BeanClass(
        _DONE,
        _HISTORY,
        _needless("the job's index is its history", "historyLength historyDbName")
        | dict.fromkeys(("preloadSource", "preloadSourceUrl"), Lost(_HISTORY, ("",))),
        chain=_FETCH,
        special=_conditional_requests,
        implies=_DEDUP,
    ),
    "ContentDigestHistoryLoader": BeanClass(_DONE, _HISTORY, chain=_DISPOSITION, implies=_DEDUP),
    "DeDuplicator": BeanClass(
        _LOST, f"its index is not read. {_HISTORY}", chain=_DISPOSITION, implies=_DEDUP
    ),
    "PersistStoreProcessor PersistLogProcessor ContentDigestHistoryStorer "
    "BdbContentDigestHistory": BeanClass(_NEEDLESS, "the job's index is its history"),
    "CrawlController": BeanClass(
        _DONE,
        "the crawl",
        {
            "maxToeThreads": Setting("frontier.connections", number),
            "runWhileEmpty": Lost("the crawl ends when its queues are empty", ("false",)),
            "pauseAtFinish": Lost("the crawl ends when its queues are empty", ("false",)),
            "pauseAtStart": Needless("a crawl starts when it is told to"),
            **_needless(
                "buffers and checkpoints need no settings",
                "recorderInBufferBytes recorderOutBufferBytes scratchDir checkpointerPeriod "
                "checkpointsDir",
            ),
        },
    ),
    "BdbFrontier": BeanClass(
        _DONE,
        "the frontier",
        {
            "queueTotalBudget": Setting("limits.urls_per_host", _quota()),
            "maxRetries": Setting("retry.attempts", lambda text: max(number(text), 1)),
            "retryDelaySeconds": Setting("retry.delay retry.max_delay", number),
            "maxOutlinks": Setting("extract.max_links", number),
            "extract404s": Needless("an error page gives only its embeds"),
            **_needless(
                "hosts take turns by their delays alone",
                "balanceReplenishAmount errorPenaltyAmount precedenceFloor snoozeLongMs "
                "holdQueues maxQueuesPerReportCategory largestQueuesCount",
            ),
            **_needless(
                "the frontier is always on disk, and the same command resumes a crawl",
                "recoveryLogEnabled recoveryDir dumpPendingAtClose outbound inbound "
                "outboundQueueCapacity inboundQueueMultiple",
            ),
            "extractIndependently": Needless("each extractor reads its own format"),
        },
    ),
    "CrawlLimitEnforcer": BeanClass(
        _DONE,
        "[limits], in which duplicates count too",
        {"maxTimeSeconds": Setting("limits.seconds", _limit())}
        | {
            name: Setting("limits.bytes" if "Bytes" in name else "limits.urls", _limit())
            for name in (
                *("maxBytesDownload", "maxNovelBytes", "maxWarcNovelBytes"),
                *("maxDocumentsDownload", "maxNovelUrls", "maxWarcNovelUrls"),
            )
        },
    ),
    "DiskSpaceMonitor": BeanClass(
        _DONE,
        "the job's own disk is watched",
        {"pauseThresholdMiB": Setting("limits.min_free_space", _limit(2**20), False, "500")}
        | _needless("the job's own disk is watched", "monitorConfigPaths monitorPaths"),
    ),
    "SurtAuthorityQueueAssignmentPolicy HostnameQueueAssignmentPolicy": BeanClass(
        _DONE, "each host and port has a queue", _QUEUES, QUEUE_POLICY
    ),
    "IPQueueAssignmentPolicy": BeanClass(
        _DONE,
        "hosts at one address take turns",
        _QUEUES,
        QUEUE_POLICY,
        implies={"politeness.per_address": True},
    ),
    "QueueAssignmentPolicy AssignmentLevelSurtQueueAssignmentPolicy BucketQueueAssignmentPolicy "
    "DomainnameQueueAssignmentPolicy": BeanClass(
        _LOST,
        "delays and budgets hold for each host here, and not for a group of them. "
        "Set politeness.per_address = true, and give any budget as limits.urls_per_domain too",
        chain=QUEUE_POLICY,
        blocks=True,
    ),
    "CredentialStore": BeanClass(
        _DONE, "its credentials are listed by themselves", special=access.credential_store
    ),
    "BdbCookieStore BdbCookieStorage SimpleCookieStore SimpleCookieStorage": BeanClass(
        _DONE,
        "cookies are kept",
        {"cookiesSaveFile": Lost("cookies are not saved to a file", ("",))},
        special=access.cookie_store,
    ),
    "RulesCanonicalizationPolicy": BeanClass(
        _NEEDLESS, "its rules are listed by themselves", _needless("see each rule", "rules")
    ),
    "StripSessionIDs StripSessionCFIDs StripUserinfoRule": BeanClass(
        _NEEDLESS, "a URL is not fetched again for another session id or user"
    ),
    "LowercaseRule StripWWWRule StripWWWNRule FixupQueryString StripExtraSlashes": BeanClass(
        _LOST, "URLs that differ in this way are each fetched"
    ),
    "RegexRule": BeanClass(
        _LOST,
        "URLs that it made one are each fetched. Reject the others in scope.rules",
        blocks=True,
    ),
    "UnitCostAssignmentPolicy CostUriPrecedencePolicy BaseQueuePrecedencePolicy "
    "BaseUriPrecedencePolicy HopsUriPrecedencePolicy": BeanClass(
        _NEEDLESS, "each URL counts as one, and the nearest go first"
    ),
    "ZeroCostAssignmentPolicy WagCostAssignmentPolicy AntiCalendarCostAssignmentPolicy "
    "HighestUriQueuePrecedencePolicy SuccessCountsQueuePrecedencePolicy "
    "PreloadedUriPrecedencePolicy": BeanClass(
        _LOST, "each URL counts as one. See frontier.order and [[frontier.priorities]]"
    ),
    "BdbUriUniqFilter BloomUriUniqFilter FPUriUniqFilter BdbModule BdbServerCache "
    "DefaultServerCache": BeanClass(_NEEDLESS, "the crawl's state is in the job's folder `state`"),
    "CheckpointService": BeanClass(_NEEDLESS, "the same command resumes a crawl at any moment"),
    "ActionDirectory": BeanClass(_NEEDLESS, "`archivecrawl add` adds URLs to a running crawl"),
    "StatisticsTracker CrawlerLoggerModule Report": BeanClass(
        _NEEDLESS, "logs and reports are always written, in each run's folder"
    ),
    "SheetOverlaysManager ConfigPathConfigurer BeanFieldsPatternValidator": BeanClass(
        _NEEDLESS, "it is part of Heritrix's own wiring"
    ),
    "ScriptedProcessor": BeanClass(
        _LOST, "scripts are not run. See [[processors]]", chain=_FETCH, blocks=True
    ),
}
CLASSES = {name: entry for names, entry in _CLASSES.items() for name in names.split()}
