"""Chooses the pages that QA opens: the seeds, and some pages of each shape of URL."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator
from itertools import islice
from zlib import crc32

from archivecrawl.common.urls.shapes import UrlShapes
from archivecrawl.items import Entry, is_from_seed

#: Of more seeds than this, or than the sample's size if that is larger, only so many are opened.
MAX_SEEDS = 500
#: A shape is given up after this many URLs in a row that are no real pages.
_TRIES = 40


def choose(
    pages: list[Entry], size: int, reviewed: Container[str], is_real: Callable[[Entry], bool]
) -> list[Entry]:
    """The seeds, the pages that were reviewed, and `size` others for which `is_real` holds.

    The choice depends on the URLs alone, so that a second check opens the same pages.
    """
    shuffled = sorted(pages, key=lambda page: crc32(page.url.encode()))
    seeds = [page for page in shuffled if is_from_seed(page.hops)][: max(MAX_SEEDS, size)]
    for seed in seeds:
        is_real(seed)  # so that its copies are known for such
    others = [page for page in shuffled if not is_from_seed(page.hops)]
    sample = islice(_in_turn(_by_shape(others), is_real), size)
    kept = (page for page in shuffled if page.url in reviewed)
    return list({page.url: page for page in (*seeds, *sample, *kept)}.values())


def _by_shape(pages: list[Entry]) -> list[list[Entry]]:
    """The largest group first, since it stands for the most pages."""
    shapes: dict[str, UrlShapes] = defaultdict(UrlShapes)
    # A URL's shape is settled only once its host's other URLs have been seen.
    for page in pages:
        shapes[page.host].shape_of(page.url)
    groups = defaultdict(list)
    for page in pages:
        groups[page.host, shapes[page.host].shape_of(page.url)].append(page)
    return sorted(groups.values(), key=len, reverse=True)


def _in_turn(groups: list[list[Entry]], is_real: Callable[[Entry], bool]) -> Iterator[Entry]:
    """A real page from each group, then a second from each, and so on."""
    waiting = deque(map(iter, groups))
    while waiting:
        group = waiting.popleft()
        if page := next(filter(is_real, islice(group, _TRIES)), None):
            yield page
            waiting.append(group)
