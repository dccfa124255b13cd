-- Goes before each of the other scripts. All times are Redis's own.
--
-- A run's keys, each under "<job>:<run>:":
--   seen            hash: id -> 4 * bounces + QUEUED, DONE, REDIRECTED or GUESSED (and queued)
--   entries         hash: id -> "<arrival> <priority> <host> <entry>", until it is done
--   cash            hash: id -> cash, in the importance order, until it is done
--   queue:<host>    sorted set of the ids that can be fetched, the first to go first
--   later           sorted set of the other ids, by due time
--   left:<host>     hash like entries, of those that were left. They are DONE in seen
--   hosts_left      set of the hosts that have such a hash
--   hosts, due, delay, held, owner, queued, shelved
--                   hashes by host; shelved counts its entries that are over budget
--   notes:<host>    hash of host data
--   resting, free   sorted sets of the hosts with entries and no owner: not yet due, and due
--   workers         sorted set, by when each one's leases run out
--   leased:<worker>, fresh:<worker>, claims:<worker>
--                   sets: its hosts, those of them with entries it has not seen, its addresses
--   claims, applied, tokens, totals, urls, bytes   hashes
--   versions        sorted set of the names in urls and bytes, by when they last changed
--   domain_urls, domain_bytes, domain_hosts, linking_domains   hashes of counts, by domain
--   domain_links    set of "<source> <target>"
--   host_numbers    hash: host -> its place among its domain's hosts
--   held_back:<domain>   sorted set of over-budget ids, by the linking domains that they wait for
--   domains_grown, domains_reported   sets: those with such ids to wake, and those with an alert

local worker, token, run = ARGV[1], ARGV[2], ARGV[3]
local given = cjson.decode(ARGV[4])
local prefix = KEYS[2]

-- Runs a Redis command on one of the run's keys.
local function call(command, key, ...)
  return redis.call(command, prefix .. key, ...)
end

local QUEUED, DONE, REDIRECTED, GUESSED = 0, 1, 2, 3
local NEVER = 1e18
-- A queue's score is exact in a double: 18 bits of priority and a sign, above 34 bits of arrival.
local ARRIVALS, PRIORITIES = 2 ^ 34, 2 ^ 18

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

if redis.call('HGET', KEYS[1], 'id') ~= run then
  return redis.error_reply('GONE')
end
if given.opening then
  call('HSET', 'tokens', worker, token)
elseif (call('HGET', 'tokens', worker) or token) ~= token then
  return redis.error_reply('REPLACED')
end

local function number(hash, field)
  return tonumber(call('HGET', hash, field)) or 0
end

local function owner(host)
  return call('HGET', 'owner', host)
end

-- Tells a host's worker that the host has new entries, or offers the host for lease.
local function announce(host)
  local holder = owner(host)
  if holder then
    call('SADD', 'fresh:' .. holder, host)
  elseif call('EXISTS', 'queue:' .. host) == 1 then
    call('HSETNX', 'due', host, now)
    call('ZREM', 'free', host)
    call('ZADD', 'resting', number('due', host), host)
  end
end

local function stored(id)
  local value = call('HGET', 'entries', id)
  if value then
    return string.match(value, '^(%d+) (%S+) (%S*) (.*)$')
  end
end

local function enqueue(id, arrival, priority, host)
  local rank = math.max(-PRIORITIES, math.min(PRIORITIES, tonumber(priority)))
  call('ZADD', 'queue:' .. host, string.format('%.0f', arrival - rank * ARRIVALS), id)
end

local function wake(ids)
  local hosts = {}
  for _, id in ipairs(ids) do
    local arrival, priority, host = stored(id)
    call('ZREM', 'later', id)
    enqueue(id, arrival, priority, host)
    hosts[host] = true
  end
  for host in pairs(hosts) do
    announce(host)
  end
end

-- Wakes entries that are over budget.
local function unshelve(ids)
  for _, id in ipairs(ids) do
    local _, _, host = stored(id)
    call('HINCRBY', 'shelved', host, -1)
  end
  call('HINCRBY', 'totals', 'shelved', 0 - #ids)
  wake(ids)
end

-- Queues some of a host's left entries again. Returns whether more remain.
local function recall(host)
  local rows = call('HSCAN', 'left:' .. host, 0, 'COUNT', 5000)[2]
  for i = 1, #rows, 2 do
    local id = rows[i]
    call('HDEL', 'left:' .. host, id)
    call('HSET', 'entries', id, rows[i + 1])
    local arrival, priority, _, entry = stored(id)
    local hops = cjson.decode(entry)[6] or '' -- Entry.hops
    call('HSET', 'seen', id, string.sub(hops, -1) == 'X' and GUESSED or QUEUED)
    enqueue(id, arrival, priority, host)
  end
  if #rows > 0 then
    call('HINCRBY', 'totals', 'queued', #rows / 2)
    call('HINCRBY', 'queued', host, #rows / 2)
    announce(host)
  end
  if call('EXISTS', 'left:' .. host) == 1 then
    return true
  end
  call('SREM', 'hosts_left', host)
  return false
end

-- The last fetch of a worker that died was never recorded, and may have ended a moment ago.
local function wait_out_delay(host)
  call('HSET', 'due', host, math.max(number('due', host), now + number('delay', host)))
end
