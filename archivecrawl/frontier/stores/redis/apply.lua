-- Applies a worker's changes, by the state table in ../protocol.py. Each of the last arguments is
-- this shard's part of one checkpoint.
local arrivals, owners = number('totals', 'arrivals'), {}

-- Gives a record the entry of a row, and keeps its place in the order of arrival if it is queued.
local function replace(record, row, state)
  if not is_queued(record) then
    arrivals = arrivals + 1
  end
  local arrival = is_queued(record) and record.arrival or arrivals
  dequeue(record)
  record.arrival, record.state = arrival, state
  record.host, record.priority, record.due, record.entry, record.cash = unpack(row, 2, 6)
  enqueue(record)
end

local function state_for(row)
  return row[7] == 'X' and GUESSED or QUEUED
end

local function reprioritize(record, priority)
  dequeue(record)
  record.priority = priority
  enqueue(record)
end

-- Raises a queued entry's priority as cash_priority in ../protocol.py does.
local function credit(record, amount)
  local rise = select(2, math.frexp(record.cash + amount)) - select(2, math.frexp(record.cash))
  record.cash = record.cash + amount
  if rise == 0 then
    save(record)
  else
    reprioritize(record, record.priority + rise * given.doubling)
  end
end

local function add(row)
  local record, hop = peek(row[1]), row[7]
  if not record then
    replace(unseen(row[1]), row, state_for(row))
  elseif (record.state == GUESSED or record.state == LEFT) and hop ~= 'X' then
    replace(with_entry(record), row, QUEUED)
  elseif record.state == REDIRECTED and hop == 'R' then
    if not with_entry(record).entry then
      if record.bounces < given.max_bounces then
        record.bounces = record.bounces + 1
        replace(record, row, QUEUED)
      end
    elseif record.due > 0 and record.due < NEVER then
      dequeue(record)
      record.state, record.due, record.priority = QUEUED, 0, math.max(record.priority, row[3])
      enqueue(record)
    end
  end
end

local function rows(list)
  return ipairs(list or {})
end

local function apply_to_entries(part, is_owner)
  for _, row in rows(part.done) do
    if is_owner(row[2]) then
      local record = load(row[1]) or unseen(row[1])
      dequeue(record)
      record.entry, record.state = nil, row[3] and REDIRECTED or DONE
      save(record)
    end
  end
  for _, row in rows(part.dismissed) do
    local record = is_owner(row[2]) and load(row[1])
    if is_queued(record) and hops_of(record) == row[3] then
      dequeue(record)
      forget(record)
    end
  end
  for _, row in rows(part.requeued) do
    if is_owner(row[2]) then
      local record = load(row[1]) or unseen(row[1])
      replace(record, row, record.state == REDIRECTED and REDIRECTED or state_for(row))
    end
  end
  for _, row in rows(part.left) do
    local record = is_owner(row[2]) and load(row[1])
    if is_queued(record) then
      replace(record, row, LEFT)
    end
  end
  for _, id in rows(part.reopened) do
    local record = load(id)
    if record then
      record.bounces = 0
      save(record)
    end
  end
  for _, row in rows(part.credited) do
    local record = load(row[1])
    if is_queued(record) and record.cash > 0 then
      credit(record, row[2])
    end
  end
  for _, row in rows(part.added) do
    add(row)
  end
  for _, row in rows(part.raised) do
    local record = load(row[1])
    if is_queued(record) and record.due == 0 and record.priority < row[2] then
      reprioritize(record, row[2])
    end
  end
end

local function apply_to_hosts(part, is_owner)
  for _, row in rows(part.hosts) do
    local host, due, delay, held, value = unpack(row)
    if is_owner(host) then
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
  for _, row in rows(part.notes) do
    if is_owner(row[1]) then
      call('HSET', 'notes:' .. row[1], row[2], row[3])
    end
  end
  for _, host in rows(part.released) do
    if call('HDEL', 'held', host) == 1 or number('due', host) >= NEVER then
      call('HSET', 'due', host, 0)
      gained[host] = true
    end
  end
  for _, host in rows(part.recalled) do
    recall(host, AT_ONCE)
  end
end

local function apply_to_budgets(part, version)
  for _, row in rows(part.spent) do
    call('HINCRBY', 'urls', row[1], row[2])
    call('HINCRBY', 'bytes', row[1], row[3])
    call('ZADD', 'versions', version, row[1])
  end
  for _, row in rows(part.spent_by_domain) do
    call('HINCRBY', 'domain_urls', row[1], row[2])
    call('HINCRBY', 'domain_bytes', row[1], row[3])
  end
  for _, row in rows(part.held_back) do
    call('ZADD', 'held_back:' .. row[2], row[3], row[1])
    check_held_back(row[2])
  end
  for _, row in rows(part.awaited) do
    call('ZADD', 'awaited:' .. row[1], row[3], row[2] .. ' ' .. row[3])
    give_notices(row[1], given.shard)
  end
  for _, row in rows(part.domain_links) do
    if call('SADD', 'domain_links', row[1] .. ' ' .. row[2]) == 1 then
      call('HINCRBY', 'linking_domains', row[2], 1)
      give_notices(row[2], given.shard)
    end
  end
end

-- Even a repeat writes something, so that the WAIT after it covers the first attempt too.
local version = next_version()
for i = 6, #ARGV do
  local part = cmsgpack.unpack(ARGV[i])
  local function is_owner(host)
    if owners[host] == nil then
      owners[host] = owner(host)
    end
    return owners[host] == part.worker
  end
  if part.number > number('applied', part.worker) then
    call('HSET', 'applied', part.worker, part.number)
    apply_to_entries(part, is_owner)
    apply_to_hosts(part, is_owner)
    apply_to_budgets(part, version)
    if (part.amendments or 0) > number('totals', 'amendments') then
      call('HSET', 'totals', 'amendments', part.amendments)
    end
  end
end
call('HSET', 'totals', 'arrivals', arrivals)
save_counts()
return answer(0)
