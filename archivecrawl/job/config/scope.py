"""`[scope]`: which URLs belong to the crawl."""

import time
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from archivecrawl.common.languages import known_languages
from archivecrawl.common.urls.surt import reads_as_site
from archivecrawl.job.config.rule import OF_A_RESPONSE, RuleTable, ip_range, kinds_in
from archivecrawl.job.config.values import (
    Count,
    ImportPath,
    Pattern,
    Section,
    pattern,
    seconds,
    site,
)

Mode = Literal["page", "prefix", "host", "domain"]


def _not_blank(value: Any) -> Any:
    if isinstance(value, str) and not value.strip():
        raise ValueError("an empty pattern would match every URL")
    return value


def _site_or_pattern(value: Any) -> Any:
    return value if isinstance(value, str) and reads_as_site(value) else pattern(value)


def _language(value: Any) -> str:
    known, text = known_languages(), str(value).strip().lower()
    if text in known:
        return text
    meant = (code for code, name in known.items() if text == name or text.startswith(f"{code}-"))
    advice = f'Did you mean "{code}"?' if (code := next(meant, "")) else ""
    raise ValueError(
        "expected the ISO 639 code of a language that can be detected. "
        + (advice or f"These are: {' '.join(sorted(known))}")
    )


def earliest_lastmod(since: str) -> float:
    """The time that `scope.lastmod_since` stands for now; 0 if it is empty."""
    if not since:
        return 0
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(since)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    with suppress(ValueError):
        # A bare number could as well be a year, and `6m` six months.
        if since[-1].isalpha() and since[-1] not in "mM":
            return time.time() - float(seconds(since))
    raise ValueError(f'expected a date such as "2024-05-31" or an age such as "30d", not {since!r}')


def _date_or_age(value: Any) -> str:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    earliest_lastmod(text)
    return text


def _about_links(tables: list[Any]) -> list[Any]:
    for kind in kinds_in(tables):
        if kind in OF_A_RESPONSE:
            raise ValueError(f'a link has no "{kind}" yet. Put that rule under [filters]')
    return tables


class ScopeConfig(Section):
    """Which URLs belong to the crawl."""

    mode: Annotated[
        Mode,
        "What a seed brings into scope: only its page, all under its last slash, its host, or its "
        "registered domain. A seed may give its own, after the URL.",
    ] = "prefix"
    max_hops: Annotated[
        Count, "How many links away from a seed to go. Where no traps are learned, 20 by default."
    ] = 10_000
    max_embed_hops: Annotated[Count, "How many embeds in a row to follow out of scope."] = 2
    one_page_beyond: Annotated[bool, "Also take each page that a page in scope links to."] = False
    linked_files: Annotated[
        bool, "Also take the documents and media that a page in scope links to on its own site."
    ] = True
    guess_sitemap: Annotated[bool, "Try `/sitemap.xml` on each host that has pages in scope."] = (
        True
    )
    lastmod_since: Annotated[
        str,
        _date_or_age,
        "Leave out what sitemaps and feeds list as older than this date or age, such as "
        "`2024-05-31` or `30d`.",
    ] = ""
    seed_redirects: Annotated[
        Literal["site", "any", "none"],
        "What a seed that redirects adds to the scope: its site's new place, whatever the target "
        "would bring in as a seed, as in Heritrix, or nothing.",
    ] = "site"
    include: Annotated[
        tuple[Annotated[str, _not_blank, _site_or_pattern], ...],
        "More to bring into scope: domains, URL prefixes and SURT prefixes. Anything else is a "
        "pattern.",
    ] = ()
    exclude: Annotated[
        tuple[Annotated[Pattern, _not_blank], ...],
        "URLs to leave out. Wins over every acceptance, embeds included.",
    ] = ()
    domains: Annotated[
        tuple[Annotated[str, site], ...],
        "Domains that are in scope with all under them, such as `is` or `example.org`.",
    ] = ()
    ip_ranges: Annotated[
        tuple[Annotated[str, ip_range], ...], "Hosts with an address in these are in scope."
    ] = ()
    languages: Annotated[
        tuple[Annotated[str, _language], ...],
        "Languages, such as `is`. A linked outside host is probed, and crawled for as long as its "
        "pages are in one of them.",
    ] = ()
    prefix_files: Annotated[
        tuple[str, ...], "Heritrix's SURT prefix files, by their paths from the job's folder."
    ] = ()
    rules: Annotated[
        tuple[RuleTable, ...],
        _about_links,
        "Rules that overrule all of the above but exclusions. The last with an opinion wins.",
    ] = ()
    use: Annotated[ImportPath, "A class that replaces the whole scope."] = ""

    max_repeats: Annotated[
        Count, "How often a path run or a query parameter may repeat; 0 for no limit."
    ] = 3
    max_path_depth: Annotated[Count, "Segments in a path; 0 for no limit."] = 20
    max_url_length: Annotated[Count, "Characters in a URL; 0 for no limit."] = 4096
    max_redirects: Annotated[Count, Meta(le=49), "Redirects in a row; 0 for no limit."] = 20
    learn_traps: Annotated[
        bool, "Leave the URL shapes that bring nothing new, and the tools of known software."
    ] = True
    max_identical_pages: Annotated[
        Count,
        "The measure of how many pages with nothing new a URL shape may have before it is left; "
        "0 for no limit.",
    ] = 24
    max_empty_months: Annotated[
        Count,
        "The longest run of empty months that is followed in a calendar or a dated archive; "
        "0 leaves that to max_identical_pages.",
    ] = 0
    histories: Annotated[bool, "Also take the old versions of a wiki's pages."] = False
    software_files: Annotated[
        tuple[str, ...],
        "Files that describe more software's tools, by their paths from the job's folder.",
    ] = ()
