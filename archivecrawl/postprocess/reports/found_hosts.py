"""The outside hosts that `scope.languages` found, with the evidence, and as a seed file."""

from collections.abc import Iterable, Iterator, Sequence

from archivecrawl.common.overflow import SpillingDict, listed
from archivecrawl.common.urls import authority, origin, target
from archivecrawl.job.state.logs import IN_LANGUAGE, MOVED, NO_LANGUAGE, OTHER_LANGUAGE, CrawlLine
from archivecrawl.postprocess.reports.model import FoundHost

#: A host is seeded whole if its front page, and this share of its pages, are in the language.
_WHOLE_SHARE = 0.9
#: It needs this many such pages, since a platform may greet each visitor in their own language.
_WHOLE_PAGES = 3
_WORDS = (IN_LANGUAGE, OTHER_LANGUAGE, NO_LANGUAGE, MOVED)


class FoundHosts:
    """Takes the lines of crawl.log, and counts the languages of each outside host's pages."""

    def __init__(self) -> None:
        self._hosts = SpillingDict(FoundHost)

    def add(self, line: CrawlLine) -> None:
        words = [word for word in line.annotations.split(",") if word.startswith(_WORDS)]
        if not words:
            return
        row = self.get(name := authority(line.url)) or self._hosts.put(
            name, FoundHost(name, via=line.via)
        )
        for word in words:
            row.judged += word.startswith((IN_LANGUAGE, OTHER_LANGUAGE))
            if word.startswith(IN_LANGUAGE):
                row.in_language += 1
                if not row.example or target(line.url) == "/":
                    row.example, row.language = line.url, word.removeprefix(IN_LANGUAGE)
            elif word.startswith(MOVED):
                prefix = word.removeprefix(MOVED).replace("%2C", ",")
                row.moved_to = " ".join(dict.fromkeys([*row.moved_to.split(), prefix]))
                row.example, row.via = line.url, line.via

    def get(self, host: str) -> FoundHost | None:
        return self._hosts.get(host)

    def rows(self) -> Sequence[FoundHost]:
        found = (row for row in self._hosts if row.example)
        return listed(found, lambda row: (-row.in_language, row.host))


def seed_lines(rows: Iterable[FoundHost]) -> Iterator[str]:
    """A host that is only partly in the language gets a `page` seed, and is judged again."""
    yield "# Hosts that scope.languages found. Give this file to `archivecrawl crawl --seeds`."
    for row in rows:
        enough = max(_WHOLE_PAGES, _WHOLE_SHARE * row.judged)
        is_whole = target(row.example) == "/" and row.in_language >= enough
        yield f"# {row.evidence}. Found on {row.via or 'the list of seeds'}"
        if is_whole or any(prefix.endswith(")/") for prefix in row.moved_to.split()):
            yield f"{origin(row.example)}/ host"
        else:
            yield f"{row.example} page"
            yield from (f"+{prefix}" for prefix in row.moved_to.split())
