-- Goes before each of the other scripts. All times are those of the shard's own server.
--
-- A shard's keys:
--   urls:<n>, long  each URL's record: see records.lua
--   queue:<host>, left:<host>, later, over_budget   the ids of the entries: see queues.lua
--   hosts_left, recalling   sets: the hosts with left entries, and those that are getting them back
--   hosts, due, delay, held, owner, queued, shelved
--                   hashes by host; shelved counts its entries that are over budget
--   notes:<host>    hash of host data
--   resting, free   sorted sets of the hosts with entries and no owner: not yet due, and due
--   workers         sorted set, by when each one's leases run out
--   leased:<worker>, fresh:<worker>   sets: its hosts, and those with entries it has not seen
--   applied, tokens, totals, sizes, urls, bytes   hashes
--   versions        sorted set of the names in urls and bytes, by when they last changed
--   journals, journal:<shard> <worker>   see journals.lua
--   domain_*, and other keys for budgets   see domains.lua

local worker, token, confirmed = ARGV[2], ARGV[3], tonumber(ARGV[4])
local given = cmsgpack.unpack(ARGV[5])

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

if not given.opening and (call('HGET', 'tokens', worker) or token) ~= token then
  return redis.error_reply('REPLACED')
end
-- A number in place of an answer says that changes which the shard had confirmed are missing.
if confirmed > 0 and number('applied', worker) < confirmed then
  return number('applied', worker)
end

local function answer(value)
  return cmsgpack.pack({ now, value })
end

local function owner(host)
  return call('HGET', 'owner', host)
end

-- Counts a change that may give the crawl more to do, so that nobody takes it for ended.
local function next_version()
  return call('HINCRBY', 'totals', 'version', 1)
end

-- The last fetch of a worker that died was never recorded, and may have ended a moment ago.
local function wait_out_delay(host)
  call('HSET', 'due', host, math.max(number('due', host), now + number('delay', host)))
end

-- Renews this worker's lease, and returns the workers whose leases have run out, once.
local function renew_lease()
  call('HSETNX', 'tokens', worker, token)
  call('ZADD', 'workers', now + given.lease, worker)
  -- After an outage the others could not renew, so only those that have left are counted out.
  local latest = given.after_outage and 0 or now
  local dead = call('ZRANGEBYSCORE', 'workers', '-inf', latest)
  call('ZREMRANGEBYSCORE', 'workers', '-inf', latest)
  return dead
end
