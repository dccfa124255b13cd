-- Turns some URLs of format 1 into records. Returns the cursor to go on from, if any.
--
-- job/state/redis_upgrade.py has renamed their keys:
--   old:seen      hash: id -> 4 * bounces + state
--   old:entries   hash: id -> "<arrival> <priority> <host> <entry>"
--   old:later     sorted set of the ids that wait, by due time
local cursor, seen = unpack(call('HSCAN', 'old:seen', given.cursor, 'COUNT', AT_ONCE))
for i = 1, #seen, 2 do
  local id = seen[i]
  if call('HDEL', 'old:seen', id) == 1 then
    local record, stored = unseen(id), call('HGET', 'old:entries', id)
    record.state, record.bounces = seen[i + 1] % 4, math.floor(seen[i + 1] / 4)
    if stored then
      local arrival, priority, host, entry = string.match(stored, '^(%d+) (%S+) (%S*) (.*)$')
      record.arrival, record.priority = tonumber(arrival), tonumber(priority)
      record.host, record.entry, record.cash = host, entry, 0
      record.due = tonumber(call('ZSCORE', 'old:later', id)) or 0
      -- Not enqueue, since the counts are there already.
      local name, score = position(record)
      pages.add(name, score, id)
      call('HDEL', 'old:entries', id)
      call('ZREM', 'old:later', id)
    end
    save(record)
  end
end
urls.save()
return answer(call('EXISTS', 'old:seen') == 1 and cursor)
