"""Shares amendments between the workers of a Redis run, and takes seeds from its feed."""

import asyncio

import msgspec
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
from archivecrawl.job.state.redis_nodes import Command
from archivecrawl.job.state.redis_run import RedisRun, place_script
from archivecrawl.runtime.context import CrawlContext

_FED_AT_ONCE = 1000

_PUBLISH = place_script("""
for i = 2, #ARGV do
  if call('SADD', 'amended', ARGV[i]) == 1 then
    call('RPUSH', 'amendments', ARGV[i])
  end
end
return call('LLEN', 'amendments')
""")
_READ = place_script("return call('LRANGE', 'amendments', ARGV[2], -1)")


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
        #: How many of the run's amendments have been received, and how many there are at least.
        self.received = self.known = 0
        self.is_joining = True
        self._publishing = asyncio.Lock()

    async def publish(self) -> None:
        """Leaves nothing in the journal unpublished, not even what is appended meanwhile."""
        async with self._publishing:
            self._unpublished += self._journal.read_new()
            while self._unpublished:
                self._own_pauses += [each for each in self._unpublished if isinstance(each, Pause)]
                lines = [msgspec.json.encode(amendment) for amendment in self._unpublished]
                shared = self._shared
                self.known = await shared.call(shared.own.script(_PUBLISH, shared.run_id, *lines))
                self._unpublished = self._journal.read_new()

    async def receive(self) -> bool:
        """Takes in new amendments and seeds. True if any came, so the crawl is not over."""
        shared = self._shared
        read = shared.own.script(_READ, shared.run_id, self.received)
        lines, fed = await asyncio.gather(shared.call(read), shared.call(self._feed.peek))
        self.received += len(lines)
        self.known = max(self.known, self.received)
        amendments = Amendments.parse(lines)
        if self.is_joining:
            self.is_joining = False
            self._catch_up(amendments)
            amendments = [each for each in amendments if not isinstance(each, ControlAmendment)]
        for amendment in amendments:
            self._journal.append_once(amendment)
        if fed:
            # Seeds leave the feed only once they are saved. Two workers adding them does no harm.
            seeds = list(read_seeds(map(_fed_url, fed), self._feed.key, self._alert))
            self._journal.append(Add.of(seeds))
            await self.publish()
            await asyncio.gather(*(shared.call(self._feed.removal(item)) for item in fed))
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


class _Feed:
    """scrapy-redis's seed feed: a list, or by its settings a set or a sorted set."""

    def __init__(self, settings: BaseSettings, job: str) -> None:
        template: str = settings.get("REDIS_START_URLS_KEY", defaults.START_URLS_KEY)
        self.key = key = template % {"name": job}
        self.peek = Command(key, ("LRANGE", key, 0, _FED_AT_ONCE - 1))
        self._remove: tuple[str, ...] = "LREM", key, "1"
        if settings.getbool("REDIS_START_URLS_AS_SET"):
            self.peek = Command(key, ("SRANDMEMBER", key, _FED_AT_ONCE))
            self._remove = "SREM", key
        elif settings.getbool("REDIS_START_URLS_AS_ZSET"):
            self.peek = Command(key, ("ZREVRANGE", key, 0, _FED_AT_ONCE - 1))
            self._remove = "ZREM", key

    def removal(self, item: bytes) -> Command:
        return Command(self.key, (*self._remove, item))


class _Message(msgspec.Struct):
    url: str


def _fed_url(item: bytes) -> str:
    """A message is a URL, or a JSON object with one under "url"."""
    text = item.decode(errors="surrogateescape").encode(errors="replace").decode()
    try:
        return msgspec.json.decode(text, type=_Message).url
    except msgspec.DecodeError:
        return text
