-- Renews a worker's leases in one shard, and answers with a Renewal: see replies.py.
local function free(host, holder)
  call('HDEL', 'owner', host)
  call('SREM', 'leased:' .. holder, host)
  call('SREM', 'fresh:' .. holder, host)
  announce(host)
end

for _, dead in ipairs(renew_lease()) do
  for _, host in ipairs(call('SMEMBERS', 'leased:' .. dead)) do
    wait_out_delay(host)
    free(host, dead)
  end
end

trim_journals(given.delivered)
for _, row in ipairs(given.notices) do
  take_notice(row[1], row[2])
end
for _, notice in ipairs(given.passed_on) do
  call('SREM', 'notices', notice)
end
wake_first('later', AT_ONCE, now)
wake_held_back()
local room = AT_ONCE
for _, host in ipairs(call('SRANDMEMBER', 'recalling', 20)) do
  room = room - recall(host, room)
end
save_counts()

local kept, lost, fronts = {}, {}, {}
for _, row in ipairs(given.keep) do
  local host, size, anyway = unpack(row)
  kept[host] = true
  if owner(host) ~= worker then
    lost[#lost + 1] = host
  elseif call('SREM', 'fresh:' .. worker, host) == 1 or anyway then
    fronts[#fronts + 1] = front(host, size)
  end
end
for _, host in ipairs(call('SMEMBERS', 'leased:' .. worker)) do
  if not kept[host] then
    free(host, worker)
  end
end

local due = call('ZRANGEBYSCORE', 'resting', '-inf', now + given.horizon, 'WITHSCORES', 'LIMIT', 0, 5000)
for i = 1, #due, 2 do
  local best = pages.least_score('queue:' .. due[i])
  call('ZREM', 'resting', due[i])
  if best then
    call('ZADD', 'free', due[i + 1] + math.floor(best / ARRIVALS), due[i])
  end
end
local offers = {}
local best = given.offers > 0 and call('ZRANGE', 'free', 0, given.offers - 1, 'WITHSCORES') or {}
for i = 2, #best, 2 do
  offers[i / 2] = tonumber(best[i])
end

local queued = number('totals', 'queued')
local pending = queued - number('totals', 'shelved')
for _, name in ipairs({ 'domains_grown', 'notices', 'recalling', 'journals' }) do
  pending = pending + call('SCARD', name)
end
local held, all_held = {}, call('HGETALL', 'held')
for i = 1, #all_held, 2 do
  local size = number('queued', all_held[i])
  pending = pending - (size - number('shelved', all_held[i]))
  if size > 0 then
    held[#held + 1] = { all_held[i], all_held[i + 1] }
  end
end

local spent = {}
for i, name in ipairs(call('ZRANGEBYSCORE', 'versions', '(' .. given.version, '+inf')) do
  spent[i] = { name, number('urls', name), number('bytes', name) }
end

local journals, abandoned = list_journals()
return answer({
  fronts = fronts,
  lost = lost,
  offers = offers,
  held = held,
  spent = spent,
  journals = journals,
  abandoned = abandoned,
  notices = call('SRANDMEMBER', 'notices', 100),
  queued = queued,
  pending = pending > 0,
  has_had_entries = number('totals', 'arrivals') > 0,
  free = call('ZCARD', 'free'),
  leased = call('HLEN', 'owner'),
  version = number('totals', 'version'),
  amendments = number('totals', 'amendments'),
})
