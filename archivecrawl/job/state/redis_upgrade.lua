-- Renames the keys of a run of format 1, which is on a single server, to those of one shard.
-- frontier/stores/redis/upgrade.lua then converts its URLs, a few at a time.
local old, own, shard = ARGV[1], ARGV[2], ARGV[3]
local absent = cjson.decode(ARGV[4])

local function rename(name, to)
  if redis.call('EXISTS', old .. name) == 1 then
    redis.call('RENAME', old .. name, to)
  end
end

if redis.call('HEXISTS', KEYS[1], 'shards') == 0 then
  local now = redis.call('TIME')[1]
  for _, worker in ipairs(redis.call('ZRANGEBYSCORE', old .. 'workers', now, '+inf')) do
    if not absent[worker] then
      return redis.error_reply('OLDER')
    end
  end
  redis.call('COPY', old .. 'workers', own .. 'workers')
  for _, name in ipairs({ 'workers', 'tokens', 'applied' }) do
    rename(name, shard .. name)
  end
  rename('seeds', own .. 'seeds')
  -- Each script of the older release reads one of these as another type, and so fails.
  redis.call('MSET', old .. 'workers', 'upgraded', old .. 'tokens', 'upgraded')
  redis.call('HSET', KEYS[1], 'shards', 1, 'format', 1)
end

for i = 5, #ARGV do
  local name = string.sub(ARGV[i], #old + 1)
  local kind = string.match(name, '^[^:]*')
  if kind == 'queue' then
    redis.call('UNLINK', ARGV[i]) -- it is rebuilt from the entries
  elseif kind == 'seen' or kind == 'entries' or kind == 'later' or kind == 'originals' then
    rename(name, shard .. 'old:' .. name)
  elseif kind == 'amendments' or kind == 'amended' or kind == 'claims' then
    rename(name, own .. name)
  elseif kind ~= 'workers' and kind ~= 'tokens' and string.sub(name, 1, 1) ~= '{' then
    rename(name, shard .. name)
  end
end
