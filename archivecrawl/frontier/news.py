"""Compares a front page's or a feed's stories with those that it has had before."""

from base64 import b64decode, b64encode
from struct import pack, unpack
from typing import Any, NamedTuple

from archivecrawl.common.main_content import ContentKind, MainContent

#: A page remembers this many stories beyond those that it has, since stories leave and come back.
_FORMER_STORIES = 300
_MAX_STORIES = 3000
#: At a feed's first visit, a story is news if it is no older than this.
_FRESH_SECONDS = 2 * 86400
#: A date further ahead than a wrong time zone explains is ignored.
_FUTURE_SECONDS = 86400
#: If more stories than this, and most of them, have new dates, those are the listing's own.
_MAX_UPDATED = 5


class News(NamedTuple):
    """The URLs that are new, those that have a newer date, and what to keep in the history."""

    new: list[str]
    updated: list[str]
    memory: dict[str, Any]


def news_in(content: MainContent, history: dict[str, Any], now: float) -> News:
    if content.kind in (ContentKind.ARTICLE, ContentKind.OTHER):
        return News([], [], {})
    packed = b64decode(history.get("stories", ""))
    earlier = unpack(f">{len(packed) // 4}I", packed)
    known, newest = set(earlier), history.get("newest", 0)
    stories = content.stories
    dated = [story for story in stories if 0 < story.date < now + _FUTURE_SECONDS]
    is_too_long = len(stories) > _MAX_STORIES
    updated = [
        story.url
        for story in dated
        if 0 < newest < story.date and (is_too_long or story.checksum in known)
    ]
    if len(updated) > max(_MAX_UPDATED, len(stories) // 2):
        updated = []
    if "stories" in history:
        new = [story.url for story in stories if not (is_too_long or story.checksum in known)]
    else:
        new = [story.url for story in dated if story.date > now - _FRESH_SECONDS]
    kept = list(dict.fromkeys([*(story.checksum for story in stories[:_MAX_STORIES]), *earlier]))
    del kept[min(len(stories), _MAX_STORIES) + _FORMER_STORIES :]
    memory = {
        "stories": b64encode(pack(f">{len(kept)}I", *kept)).decode(),
        "newest": max([newest, *(story.date for story in dated)]),
    }
    return News(new, updated, memory)
