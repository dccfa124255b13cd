"""Reads one capture as a page, and applies the rules that need no other page."""

from collections.abc import Callable

from msgspec import Struct

from archivecrawl.common.stand_ins.recognition import recognise
from archivecrawl.common.urls import authority, index_key, resolve
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.crawl.browser.policy import HTML
from archivecrawl.items import is_from_seed, is_unconfirmed
from archivecrawl.job.archive.captures import metadata_of, read_capture, read_record, warc_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.pages.content import MAX_HTML, PageContent, read_content, says_noindex


class CapturedPage(Struct, array_like=True):
    """A capture that a reader could open: a seed, or HTML that is no embed."""

    entry: IndexEntry
    title: str
    is_seed: bool
    is_guess: bool
    is_stand_in: bool
    noindex: bool
    #: The index keys of its URL, and of the URL that it names as canonical, if any.
    key: str
    canonical: str
    #: Equal for copies of a page. Empty if its markup cannot tell.
    likeness: str
    is_form_or_list: bool
    sketch: list[int]

    @property
    def host(self) -> str:
        return authority(self.entry.url)

    @property
    def names_another(self) -> bool:
        return self.canonical not in ("", self.key)

    @property
    def is_vouched_for(self) -> bool:
        """Whether the site takes it for a page: it may be indexed, or is its own canonical."""
        return not self.noindex or self.canonical == self.key

    def is_tool(self, *, noindex_counts: bool) -> bool:
        """Whether it is such as an edit form, a login or a log.

        `noindex_counts` is false for a site that keeps all of its pages from search engines.
        """
        if self.is_vouched_for:
            return False
        has_query = "?" in self.entry.url
        if not noindex_counts:
            return has_query and self.is_form_or_list
        return has_query or self.is_guess or self.is_form_or_list

    def rank(self) -> str:
        """Sorts first the URL that should stand for its copies."""
        url = self.entry.url
        flaws = (not self.is_seed, self.names_another, self.noindex, self.is_guess, "?" in url)
        return "".join(str(int(flaw)) for flaw in flaws) + f"{len(url):07}{url}"


#: Gives the content for a payload's digest, and calls the function if it has none for it yet.
ContentCache = Callable[[str, Callable[[], PageContent | None]], PageContent | None]


def read_page(folder: JobFolder, entry: IndexEntry, cached: ContentCache) -> CapturedPage | None:
    """None for an error, a redirect, an embed or a file. Raises JobError if its WARC is damaged."""
    if entry.method or entry.superseded or not entry.status.startswith("2"):
        return None
    if not (metadata := metadata_of(folder, entry)):
        return None
    hops = metadata.get("hopsFromSeed", "")
    is_seed, is_guess = is_from_seed(hops), is_unconfirmed(hops)
    if hops.rstrip("R").endswith(("E", "P")):
        return None
    _, head = read_record(warc_of(folder, entry), int(entry.offset), 0)
    # A 304 does not say what it confirms.
    is_typed = entry.mime != REVISIT or (bool(head.head) and head.status != 304)
    content = None
    if head.mime in HTML or not is_typed:
        content = cached(entry.digest, lambda: _content(folder, entry))
    if not (content or is_seed):
        return None
    content = content or PageContent()
    title = metadata.get("title") or content.title
    if is_guess and not title:
        return None
    directives = b",".join(head.headers.get(b"x-robots-tag", ())).decode("latin-1")
    noindex = content.noindex or says_noindex(directives)
    canonical = content.canonical and resolve(content.canonical, entry.url)
    # A page that says "not found" may have the name that was asked for in its title.
    likeness = content.fingerprint if is_guess or noindex else f"{content.fingerprint} {title}"
    return CapturedPage(
        entry=entry,
        title=title,
        is_seed=is_seed,
        is_guess=is_guess,
        is_stand_in=bool(entry.stand_in) or content.is_stand_in,
        noindex=noindex,
        key=index_key(entry.url),
        canonical=index_key(canonical) if canonical else "",
        likeness=likeness if content.fingerprint and (is_guess or not content.is_shell) else "",
        is_form_or_list=content.is_form_or_list,
        sketch=content.sketch,
    )


def _content(folder: JobFolder, entry: IndexEntry) -> PageContent | None:
    """None if it is not HTML. A revisit of an original outside the job has empty content."""
    exchange = read_capture(folder, entry, MAX_HTML).exchange
    if exchange.mime not in HTML:
        return None
    content = read_content(exchange)
    # The indexes of earlier releases do not mark stand-ins.
    content.is_stand_in = bool(recognise(exchange, entry.url))
    return content
