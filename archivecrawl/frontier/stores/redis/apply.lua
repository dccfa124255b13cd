-- Applies one checkpoint's changes, by the state table in ../protocol.py.
local previous = number('applied', worker)
if given.number <= previous then
  return 0
end
call('HSET', 'applied', worker, given.number)

local owners, growth, gained = {}, {}, {}
local arrivals = number('totals', 'arrivals')
local has_cash = call('EXISTS', 'cash') == 1

local function is_mine(host)
  if owners[host] == nil then
    owners[host] = owner(host) == worker
  end
  return owners[host]
end

local function shelve(host, count)
  call('HINCRBY', 'shelved', host, count)
  call('HINCRBY', 'totals', 'shelved', count)
end

local function mark(id, state, more_bounces)
  local bounces = math.floor(number('seen', id) / 4) + more_bounces
  call('HSET', 'seen', id, bounces * 4 + state)
end

-- Returns the entry's place in the order of arrival, if it was queued.
local function remove(id)
  local arrival, _, host = stored(id)
  if arrival then
    if call('ZREM', 'queue:' .. host, id) == 0 then
      if tonumber(call('ZSCORE', 'later', id)) >= NEVER then
        shelve(host, -1)
      end
      call('ZREM', 'later', id)
    end
    call('HDEL', 'entries', id)
    growth[host] = (growth[host] or 0) - 1
  end
  return arrival
end

local function as_stored(row, arrival)
  return string.format('%.0f %.0f %s %s', arrival, row[3], row[2], row[5])
end

local function insert(row, arrival)
  local id, host, priority, due = unpack(row)
  if not arrival then
    arrivals = arrivals + 1
    arrival = arrivals
  end
  call('HSET', 'entries', id, as_stored(row, arrival))
  if row[7] then
    call('HSET', 'cash', id, row[7])
  end
  growth[host] = (growth[host] or 0) + 1
  if due == 0 then
    enqueue(id, arrival, priority, host)
    gained[host] = true
  else
    call('ZADD', 'later', due, id)
    if due >= NEVER then
      shelve(host, 1)
    end
  end
end

local function forget_cash(id)
  if has_cash then
    call('HDEL', 'cash', id)
  end
end

-- Raises a queued entry's priority as cash_priority in ../protocol.py does.
local function credit(id, amount)
  local had = number('cash', id)
  if had == 0 then
    return
  end
  call('HSET', 'cash', id, had + amount)
  local rise = select(2, math.frexp(had + amount)) - select(2, math.frexp(had))
  if rise == 0 then
    return
  end
  local arrival, priority, host, entry = stored(id)
  priority = priority + rise * given.doubling
  call('HSET', 'entries', id, as_stored({ id, host, priority, 0, entry }, arrival))
  if call('ZSCORE', 'queue:' .. host, id) then
    enqueue(id, arrival, priority, host)
    gained[host] = true
  end
end

for _, row in ipairs(given.done) do
  if is_mine(row[2]) then
    if not remove(row[1]) then
      call('HDEL', 'left:' .. row[2], row[1])
    end
    mark(row[1], row[3] and REDIRECTED or DONE, 0)
    forget_cash(row[1])
  end
end
for _, row in ipairs(given.dismissed) do
  local entry = select(4, stored(row[1]))
  if is_mine(row[2]) and entry and cjson.decode(entry)[6] == row[3] then -- Entry.hops
    remove(row[1])
    call('HDEL', 'seen', row[1])
    forget_cash(row[1])
  end
end
for _, row in ipairs(given.requeued) do
  if is_mine(row[2]) then
    insert(row, remove(row[1]))
    if number('seen', row[1]) % 4 ~= REDIRECTED then
      mark(row[1], row[6] == 'X' and GUESSED or QUEUED, 0)
    end
  end
end
for _, row in ipairs(given.left) do
  local arrival = is_mine(row[2]) and remove(row[1])
  if arrival then
    call('HSET', 'left:' .. row[2], row[1], as_stored(row, arrival))
    call('SADD', 'hosts_left', row[2])
    mark(row[1], DONE, 0)
  end
end
for _, id in ipairs(given.reopened) do
  local seen = tonumber(call('HGET', 'seen', id))
  if seen then
    call('HSET', 'seen', id, seen % 4)
  end
end
for _, row in ipairs(given.credited) do
  if call('HEXISTS', 'entries', row[1]) == 1 then
    credit(row[1], row[2])
  end
end
for _, row in ipairs(given.added) do
  local id, hop = row[1], row[6]
  local seen = tonumber(call('HGET', 'seen', id))
  if not seen then
    insert(row)
    call('HSET', 'seen', id, hop == 'X' and GUESSED or QUEUED)
  elseif seen % 4 == GUESSED and hop ~= 'X' then
    insert(row, remove(id))
    mark(id, QUEUED, 0)
  elseif seen % 4 == DONE and hop ~= 'X' and call('HDEL', 'left:' .. row[2], id) == 1 then
    insert(row)
    mark(id, QUEUED, 0)
  elseif seen % 4 == REDIRECTED and hop == 'R' and stored(id) then
    if (tonumber(call('ZSCORE', 'later', id)) or NEVER) < NEVER then
      local _, priority, host, entry = stored(id)
      insert({ id, host, math.max(tonumber(priority), row[3]), 0, entry }, remove(id))
      mark(id, QUEUED, 0)
    end
  elseif seen % 4 == REDIRECTED and hop == 'R' and seen / 4 < given.max_bounces then
    insert(row)
    mark(id, QUEUED, 1)
  end
end
for _, row in ipairs(given.raised) do
  local arrival, priority, host, entry = stored(row[1])
  if arrival and tonumber(priority) < row[2] and call('ZSCORE', 'queue:' .. host, row[1]) then
    insert({ row[1], host, row[2], 0, entry }, remove(row[1]))
  end
end
for _, row in ipairs(given.hosts) do
  local host, due, delay, held, value = unpack(row)
  if is_mine(host) then
    call('HSET', 'hosts', host, value)
    call('HSET', 'due', host, math.max(due, number('due', host)))
    call('HSET', 'delay', host, delay)
    if held == '' then
      call('HDEL', 'held', host)
    else
      call('HSET', 'held', host, held)
    end
  end
end
for _, row in ipairs(given.notes) do
  if is_mine(row[1]) then
    call('HSET', 'notes:' .. row[1], row[2], row[3])
  end
end
local version = call('HINCRBY', 'totals', 'version', 1)
for _, row in ipairs(given.spent) do
  call('HINCRBY', 'urls', row[1], row[2])
  call('HINCRBY', 'bytes', row[1], row[3])
  call('ZADD', 'versions', version, row[1])
end
for _, row in ipairs(given.spent_by_domain) do
  call('HINCRBY', 'domain_urls', row[1], row[2])
  call('HINCRBY', 'domain_bytes', row[1], row[3])
end
local domains = {}
for _, row in ipairs(given.domain_links) do
  if call('SADD', 'domain_links', row[1] .. ' ' .. row[2]) == 1 then
    call('HINCRBY', 'linking_domains', row[2], 1)
    domains[row[2]] = true
  end
end
for _, row in ipairs(given.held_back) do
  call('ZADD', 'held_back:' .. row[2], row[3], row[1])
  domains[row[2]] = true
end
for domain in pairs(domains) do
  if call('ZCOUNT', 'held_back:' .. domain, 0, number('linking_domains', domain)) > 0 then
    call('SADD', 'domains_grown', domain)
  end
end
for _, host in ipairs(given.released) do
  if call('HDEL', 'held', host) == 1 or number('due', host) >= NEVER then
    call('HSET', 'due', host, 0)
    gained[host] = true
  end
end

for host, count in pairs(growth) do
  call('HINCRBY', 'totals', 'queued', count)
  if call('HINCRBY', 'queued', host, count) == 0 then
    call('HDEL', 'queued', host)
  end
end
for host in pairs(gained) do
  announce(host)
end
for _, host in ipairs(given.recalled) do
  recall(host)
end
call('HSET', 'totals', 'arrivals', arrivals)
-- Returns 1 if changes which Redis had once accepted are missing.
return given.number > previous + 1 and 1 or 0
