-- Returns 1 if there is more to do: Redis must not be kept from the other workers for long.
local held = call('HGETALL', 'held')
for i = 1, #held, 2 do
  if held[i + 1] == given.held then
    call('HSET', 'due', held[i], now)
    announce(held[i])
  end
end
if call('HGET', 'totals', 'budgets') == given.budgets then
  return 0
end
local ids = call('ZRANGEBYSCORE', 'later', NEVER, '+inf', 'LIMIT', 0, 5000)
unshelve(ids)
if #ids > 0 then
  return 1
end
local hosts = call('SRANDMEMBER', 'hosts_left', 20)
for _, host in ipairs(hosts) do
  if recall(host) then
    break
  end
end
if #hosts > 0 then
  return 1
end
call('HSET', 'totals', 'budgets', given.budgets)
return 0
