-- Returns the cursor to go on from, if any: Redis must not be kept from other workers for long.
local cursor, rows = unpack(call('HSCAN', 'due', given.cursor, 'COUNT', 2000))
for i = 1, #rows, 2 do
  local host = rows[i]
  if tonumber(rows[i + 1]) > now + given.longest then
    call('HSET', 'delay', host, math.min(number('delay', host), given.longest))
    if not call('HGET', 'held', host) then
      call('HSET', 'due', host, now + given.longest)
      announce(host)
    end
  end
end
return answer(cursor ~= '0' and cursor)
