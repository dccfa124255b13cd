-- Wakes the entries that a domain's budget held back, once more domains link to it.
--
-- A domain's counts are in the shard of its name, and its entries in the shards of their hosts.
-- In the domain's shard:
--   domain_urls, domain_bytes, domain_hosts, linking_domains   hashes of counts
--   domain_links, domains_reported   sets: "<source> <target>", and the domains with an alert
--   host_numbers         hash: host -> its place among its domain's hosts
--   awaited:<domain>     sorted set of "<shard> <linking domains that it waits for>"
--   notices              set of "<shard> <linking domains> <domain>", for a worker to pass on
-- In an entry's shard:
--   held_back:<domain>   sorted set of ids, by the linking domains that they wait for
--   known_links          hash: domain -> its linking domains, as of the latest notice
--   domains_grown        set of the domains with ids to wake

local function check_held_back(domain)
  if call('ZCOUNT', 'held_back:' .. domain, 0, number('known_links', domain)) > 0 then
    call('SADD', 'domains_grown', domain)
  end
end

local function take_notice(domain, links)
  call('HSET', 'known_links', domain, math.max(links, number('known_links', domain)))
  check_held_back(domain)
  next_version()
end

local function give_notices(domain, own_shard)
  local key, links = 'awaited:' .. domain, number('linking_domains', domain)
  for _, waiter in ipairs(call('ZRANGEBYSCORE', key, 0, links)) do
    local shard = tonumber(string.match(waiter, '^%d+'))
    if shard == own_shard then
      take_notice(domain, links)
    else
      call('SADD', 'notices', shard .. ' ' .. links .. ' ' .. domain)
    end
    call('ZREM', key, waiter)
  end
end

local function wake_held_back()
  local room = AT_ONCE
  for _, domain in ipairs(call('SRANDMEMBER', 'domains_grown', 100)) do
    local key = 'held_back:' .. domain
    local ids = call('ZRANGEBYSCORE', key, 0, number('known_links', domain), 'LIMIT', 0, room)
    for _, id in ipairs(ids) do
      call('ZREM', key, id)
      local record = load(id)
      if is_queued(record) and record.due >= NEVER then
        wake(record)
      end
    end
    room = room - #ids
    if room == 0 then
      return
    end
    call('SREM', 'domains_grown', domain)
  end
end
