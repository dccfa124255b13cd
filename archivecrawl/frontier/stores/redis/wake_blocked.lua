-- Returns whether there is more to do.
local held = call('HGETALL', 'held')
for i = 1, #held, 2 do
  if held[i + 1] == given.held then
    call('HSET', 'due', held[i], now)
    announce(held[i])
  end
end
if call('HGET', 'totals', 'budgets') == given.budgets then
  return answer(false)
end
local room = AT_ONCE - wake_first('over_budget', AT_ONCE)
local hosts = call('SRANDMEMBER', 'hosts_left', 20)
for _, host in ipairs(hosts) do
  room = room - recall(host, room)
end
save_counts()
if room < AT_ONCE or #hosts > 0 then
  return answer(true)
end
call('HSET', 'totals', 'budgets', given.budgets)
return answer(false)
