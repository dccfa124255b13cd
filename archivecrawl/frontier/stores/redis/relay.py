"""Shares amendments between the workers of a Redis run, and takes seeds from its feed."""

from collections.abc import Callable
from typing import Any

import msgspec
from redis import Redis
from scrapy.settings import BaseSettings
from scrapy_redis import defaults

from archivecrawl.job.seeds.reader import read_seeds
from archivecrawl.job.state.amendments import (
    Add,
    Amendment,
    Amendments,
    ControlAmendment,
    Pause,
    Resume,
)
from archivecrawl.job.state.redis_run import RedisRun
from archivecrawl.runtime.context import CrawlContext

_FED_AT_ONCE = 1000

_PUBLISH = """
for _, line in ipairs(ARGV) do
  if redis.call('SADD', KEYS[2] .. 'amended', line) == 1 then
    redis.call('RPUSH', KEYS[2] .. 'amendments', line)
  end
end
"""


class Relay:
    """Copies amendments both ways between the worker's amendments.jsonl and Redis."""

    def __init__(self, context: CrawlContext, shared: RedisRun, settings: BaseSettings) -> None:
        self._follower, self._alert = context.amendments, context.control.alert
        self._shared, self._starts_paused = shared, context.worker.starts_paused
        self._feed = _Feed(settings, context.job.folder.name)
        self._journal = Amendments(context.worker.run)
        # Commands from before this process began were not meant for it.
        self._unpublished = [
            a for a in self._journal.read_new() if not isinstance(a, ControlAmendment)
        ]
        #: The pauses that this process has published, and so already follows.
        self._own_pauses: list[Amendment] = []
        self._received = 0
        self._is_joining = True

    async def publish(self) -> None:
        """Leaves nothing in the journal unpublished, not even what is appended meanwhile."""
        self._unpublished += self._journal.read_new()
        while self._unpublished:
            self._own_pauses += [each for each in self._unpublished if isinstance(each, Pause)]
            lines = [msgspec.json.encode(amendment) for amendment in self._unpublished]
            await self._shared.run_script(_PUBLISH, *lines)
            self._unpublished = self._journal.read_new()

    async def receive(self) -> bool:
        """Takes in new amendments and seeds. True if any came, so the crawl is not over."""
        lines, fed = await self._shared.call(self._read_new)
        self._received += len(lines)
        amendments = Amendments.parse(lines)
        if self._is_joining:
            self._is_joining = False
            self._catch_up(amendments)
            amendments = [each for each in amendments if not isinstance(each, ControlAmendment)]
        for amendment in amendments:
            self._journal.append_once(amendment)
        if fed:
            # Seeds leave the feed only once they are saved. Two workers adding them does no harm.
            seeds = list(read_seeds(map(_fed_url, fed), self._feed.key, self._alert))
            self._journal.append(Add.of(seeds))
            await self.publish()
            await self._shared.call(lambda client: self._feed.remove(client, fed))
        # Publish first: an operator who sees this worker pause may switch its machine off.
        await self.publish()
        self._follower.follow()
        return bool(lines or fed)

    def _catch_up(self, amendments: list[Amendment]) -> None:
        """A worker that joins a paused crawl pauses too. Resuming a stopped crawl unpauses it."""
        last = next((a for a in reversed(amendments) if isinstance(a, Pause | Resume)), None)
        if not isinstance(last, Pause) or last in self._own_pauses:
            return
        if self._shared.joined:
            self._follower.catch_up(last)
        elif not self._starts_paused:
            self._journal.append(Resume())

    def _read_new(self, client: Redis) -> tuple[list[str], list[str]]:
        with client.pipeline(transaction=False) as pipeline:
            pipeline.lrange(self._shared.key("amendments"), self._received, -1)
            self._feed.peek(pipeline)
            lines, fed = pipeline.execute()
        return lines, fed


class _Feed:
    """scrapy-redis's seed feed: a list, or by its settings a set or a sorted set."""

    def __init__(self, settings: BaseSettings, job: str) -> None:
        template: str = settings.get("REDIS_START_URLS_KEY", defaults.START_URLS_KEY)
        self.key = template % {"name": job}
        self.peek: Callable[[Any], Any] = lambda r: r.lrange(self.key, 0, _FED_AT_ONCE - 1)
        self._remove: Callable[[Any, str], Any] = lambda r, item: r.lrem(self.key, 1, item)
        if settings.getbool("REDIS_START_URLS_AS_SET"):
            self.peek = lambda r: r.srandmember(self.key, _FED_AT_ONCE)
            self._remove = lambda r, item: r.srem(self.key, item)
        elif settings.getbool("REDIS_START_URLS_AS_ZSET"):
            self.peek = lambda r: r.zrevrange(self.key, 0, _FED_AT_ONCE - 1)
            self._remove = lambda r, item: r.zrem(self.key, item)

    def remove(self, client: Redis, items: list[str]) -> None:
        with client.pipeline(transaction=False) as pipeline:
            for item in items:
                self._remove(pipeline, item)
            pipeline.execute()


class _Message(msgspec.Struct):
    url: str


def _fed_url(item: str) -> str:
    """A message is a URL, or a JSON object with one under "url"."""
    text = item.encode(errors="replace").decode()
    try:
        return msgspec.json.decode(text, type=_Message).url
    except msgspec.DecodeError:
        return text
