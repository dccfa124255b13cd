-- Keeps the id of each record that has an entry in one paged set, and keeps the counts.
--   queue:<host>   those that can be fetched, the first to go first
--   later          those that wait, by due time
--   over_budget    those whose due time is NEVER
--   left:<host>    those that were left, which are in no count
-- A script that changes any of them must end with save_counts().

local NEVER = 1e18
-- A queue's score is exact in a double: 18 bits of priority and a sign, above 34 bits of arrival.
local ARRIVALS, PRIORITIES = 2 ^ 34, 2 ^ 18
-- The most entries that one step moves: Redis must not be kept from the other workers for long.
local AT_ONCE = 2000

local growth, gained = { queued = {}, shelved = {} }, {}

-- Tells a host's worker that the host has new entries, or offers the host for lease.
local function announce(host)
  local holder = owner(host)
  if holder then
    call('SADD', 'fresh:' .. holder, host)
  elseif pages.exists('queue:' .. host) then
    call('HSETNX', 'due', host, now)
    call('ZREM', 'free', host)
    call('ZADD', 'resting', number('due', host), host)
  end
end

local function is_queued(record)
  return record and record.entry and record.state ~= LEFT
end

-- The name of a record's set, and its score there.
local function position(record)
  if record.state == LEFT then
    return 'left:' .. record.host, record.arrival
  elseif record.due >= NEVER then
    return 'over_budget', record.arrival
  elseif record.due > 0 then
    return 'later', record.due
  end
  local rank = math.max(-PRIORITIES, math.min(PRIORITIES, record.priority))
  return 'queue:' .. record.host, record.arrival - rank * ARRIVALS
end

local function count(record, change)
  if record.state ~= LEFT then
    local host = record.host
    growth.queued[host] = (growth.queued[host] or 0) + change
    if record.due >= NEVER then
      growth.shelved[host] = (growth.shelved[host] or 0) + change
    end
  end
end

-- Takes a record out of its set, if it is in one. Call it before changing the record.
local function dequeue(record)
  if record.entry then
    local name, score = position(record)
    pages.remove(name, score, record.id)
    count(record, -1)
  end
end

-- Saves a record, and puts it in its set.
local function enqueue(record)
  local name, score = position(record)
  save(record)
  pages.add(name, score, record.id)
  count(record, 1)
  if record.state == LEFT then
    call('SADD', 'hosts_left', record.host)
  elseif record.due == 0 then
    gained[record.host] = true
  end
end

-- Makes an entry due, even one that was left.
local function wake(record)
  dequeue(record)
  if record.state == LEFT then
    record.state = string.sub(hops_of(record), -1) == 'X' and GUESSED or QUEUED
  end
  record.due = 0
  enqueue(record)
end

-- Wakes the first entries of a set, and returns how many.
local function wake_first(name, room, most)
  local ids = pages.first(name, room, most)
  for _, id in ipairs(ids) do
    wake(load(id))
  end
  return #ids
end

-- Queues some of a host's left entries again, and returns how many. renew.lua does the rest.
local function recall(host, room)
  local woken = wake_first('left:' .. host, room)
  if pages.exists('left:' .. host) then
    call('SADD', 'recalling', host)
  else
    call('SREM', 'recalling', host)
    call('SREM', 'hosts_left', host)
  end
  return woken
end

local function save_counts()
  for name, by_host in pairs(growth) do
    local total = 0
    for host, change in pairs(by_host) do
      total = total + change
      if change ~= 0 and call('HINCRBY', name, host, change) == 0 then
        call('HDEL', name, host)
      end
    end
    if total ~= 0 then
      call('HINCRBY', 'totals', name, total)
    end
  end
  if next(gained) then
    next_version()
  end
  for host in pairs(gained) do
    announce(host)
  end
  urls.save()
end

-- The entries with these ids, each as StoredEntry in replies.py.
local function entries(ids)
  local rows = {}
  for i, id in ipairs(ids) do
    local record = load(id)
    rows[i] = { record.host, record.priority, record.cash, record.entry }
  end
  return rows
end

local function front(host, size)
  return { host, entries(pages.first('queue:' .. host, size)) }
end

-- A host as StoredHost in replies.py.
local function host_row(host)
  return { host, call('HGET', 'hosts', host) or '', number('due', host), call('HGET', 'held', host) or '' }
end
