-- Answers with a Sample of the shard's hosts and entries: see replies.py.
local hosts, ids, shapes = {}, {}, {}
local function take(name, most)
  for _, id in ipairs(pages.first(name, math.min(most, given.most - #ids))) do
    ids[#ids + 1] = id
  end
end

local names = call('HRANDFIELD', 'queued', given.most)
for i, host in ipairs(names) do
  local is_ready = pages.exists('queue:' .. host)
  hosts[i] = { host_row(host), number('queued', host), is_ready and 1 or 0, number('shelved', host) }
end
-- If not all fit, each set gets an equal share.
local share = given.most
if number('totals', 'queued') > share then
  share = math.ceil(share / (#names + 2))
end
take('later', share)
take('over_budget', share)
for _, host in ipairs(names) do
  if #ids < given.most then
    take('queue:' .. host, share)
  end
end

-- The shapes of the hosts with left URLs come first.
local left = call('SRANDMEMBER', 'hosts_left', given.shaped)
for _, group in ipairs({ left, call('HRANDFIELD', 'hosts', given.shaped - #left) }) do
  for _, host in ipairs(group) do
    local saved = call('HGET', 'notes:' .. host, given.shapes)
    shapes[#shapes + 1] = saved and { host, saved } or nil
  end
end
return answer({ hosts, entries(ids), shapes })
