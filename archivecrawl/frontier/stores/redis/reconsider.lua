-- Returns 1 if there is more to do: Redis must not be kept from the other workers for long.
local held = call('HGETALL', prefix .. 'held')
for i = 1, #held, 2 do
  if held[i + 1] == given.held then
    call('HSET', prefix .. 'due', held[i], now)
    announce(held[i])
  end
end
if call('HGET', prefix .. 'totals', 'budgets') == given.budgets then
  return 0
end
local ids = call('ZRANGEBYSCORE', prefix .. 'later', NEVER, '+inf', 'LIMIT', 0, 5000)
for _, id in ipairs(ids) do
  local _, _, host = stored(id)
  call('HINCRBY', prefix .. 'shelved', host, -1)
end
call('HINCRBY', prefix .. 'totals', 'shelved', 0 - #ids)
wake(ids)
if #ids > 0 then
  return 1
end
call('HSET', prefix .. 'totals', 'budgets', given.budgets)
return 0
