-- Answers a LeaseRequest.
local function free(host, holder)
  call('HDEL', 'owner', host)
  call('SREM', 'leased:' .. holder, host)
  call('SREM', 'fresh:' .. holder, host)
  announce(host)
end

local function give_up_claims(holder, kept)
  for _, address in ipairs(call('SMEMBERS', 'claims:' .. holder)) do
    if not kept[address] then
      call('HDEL', 'claims', address)
      call('SREM', 'claims:' .. holder, address)
    end
  end
end

local has_cash = call('EXISTS', 'cash') == 1

local function front(host, size)
  local entries, ranks = {}, {}
  for i, id in ipairs(call('ZRANGE', 'queue:' .. host, 0, size - 1)) do
    local _, priority, _, entry = stored(id)
    entries[i] = entry
    if has_cash then
      ranks[i] = { priority, call('HGET', 'cash', id) or '0' }
    end
  end
  return { host, '[' .. table.concat(entries, ',') .. ']', ranks }
end

-- Renew this worker's leases, and end those that have run out.
call('HSETNX', 'tokens', worker, token)
call('ZADD', 'workers', now + given.lease_seconds, worker)
for _, dead in ipairs(call('ZRANGEBYSCORE', 'workers', '-inf', now)) do
  for _, host in ipairs(call('SMEMBERS', 'leased:' .. dead)) do
    wait_out_delay(host)
    free(host, dead)
  end
  give_up_claims(dead, {})
  call('ZREM', 'workers', dead)
end

wake(call('ZRANGEBYSCORE', 'later', '-inf', now, 'LIMIT', 0, 5000))

-- Wake some of what was held back on the domains whose budgets have grown.
local room = 5000
for _, domain in ipairs(call('SRANDMEMBER', 'domains_grown', 100)) do
  local key, shelved = 'held_back:' .. domain, {}
  local ids = call('ZRANGEBYSCORE', key, 0, number('linking_domains', domain), 'LIMIT', 0, room)
  for _, id in ipairs(ids) do
    call('ZREM', key, id)
    if (tonumber(call('ZSCORE', 'later', id)) or 0) >= NEVER then
      shelved[#shelved + 1] = id
    end
  end
  unshelve(shelved)
  room = room - #ids
  if room == 0 then
    break
  end
  call('SREM', 'domains_grown', domain)
end

local kept, lost, fronts, keeping = {}, {}, {}, 0
for _, row in ipairs(given.keep) do
  local host, size, anyway = unpack(row)
  kept[host] = true
  if owner(host) ~= worker then
    lost[#lost + 1] = host
  else
    keeping = keeping + 1
    if call('SREM', 'fresh:' .. worker, host) == 1 or anyway then
      fronts[#fronts + 1] = front(host, size)
    end
  end
end
for _, host in ipairs(call('SMEMBERS', 'leased:' .. worker)) do
  if not kept[host] then
    free(host, worker)
  end
end

local due = call('ZRANGEBYSCORE', 'resting', '-inf', now + given.horizon, 'WITHSCORES', 'LIMIT', 0, 5000)
for i = 1, #due, 2 do
  local best = call('ZRANGE', 'queue:' .. due[i], 0, 0, 'WITHSCORES')[2]
  call('ZREM', 'resting', due[i])
  if best then
    call('ZADD', 'free', due[i + 1] + math.floor(best / ARRIVALS), due[i])
  end
end

local workers, waiting = call('ZCARD', 'workers'), call('ZCARD', 'free')
local share = math.ceil((call('HLEN', 'owner') + waiting) / workers)
local wanted = #lost == 0 and math.min(given.lease, share - keeping) or 0
local leased = {}
for i, host in ipairs(wanted > 0 and call('ZRANGE', 'free', 0, wanted - 1) or {}) do
  call('ZREM', 'free', host)
  call('HSET', 'owner', host, worker)
  call('SADD', 'leased:' .. worker, host)
  leased[i] = {
    host,
    call('HGET', 'hosts', host) or '',
    call('HGET', 'due', host),
    call('HGET', 'held', host) or '',
    call('HGETALL', 'notes:' .. host),
  }
  fronts[#fronts + 1] = front(host, given.size)
end

local claimed = {}
for _, address in ipairs(given.claims) do
  claimed[address] = true
  if call('HSETNX', 'claims', address, worker) == 1 then
    call('SADD', 'claims:' .. worker, address)
  end
end
give_up_claims(worker, claimed)

local queued = number('totals', 'queued')
local pending = queued - number('totals', 'shelved') + call('SCARD', 'domains_grown')
local held, all_held = {}, call('HGETALL', 'held')
for i = 1, #all_held, 2 do
  local count = number('queued', all_held[i])
  pending = pending - (count - number('shelved', all_held[i]))
  if count > 0 then
    held[#held + 1] = { all_held[i], all_held[i + 1] }
  end
end

local spent = {}
for i, name in ipairs(call('ZRANGEBYSCORE', 'versions', '(' .. given.version, '+inf')) do
  spent[i] = { name, number('urls', name), number('bytes', name) }
end

-- A crawl that has never had a seed waits for one.
local unseeded = number('totals', 'arrivals') == 0
return {
  string.format('%.6f', now), leased, fronts, lost, held, spent,
  call('SMEMBERS', 'claims:' .. worker),
  { waiting, queued, (pending > 0 or unseeded) and 1 or 0, workers, share,
    number('totals', 'version'), number('applied', worker) },
}
