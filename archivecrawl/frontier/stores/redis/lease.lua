-- Leases the best of the hosts that renew.lua offered, and answers with a Leased: see replies.py.
call('ZADD', 'workers', now + given.lease, worker)
local hosts, fronts = {}, {}
for i, host in ipairs(call('ZRANGE', 'free', 0, given.count - 1)) do
  call('ZREM', 'free', host)
  call('HSET', 'owner', host, worker)
  call('SADD', 'leased:' .. worker, host)
  hosts[i] = { host_row(host), call('HGETALL', 'notes:' .. host) }
  fronts[i] = front(host, given.size)
end
return answer({ hosts = hosts, fronts = fronts, amendments = number('totals', 'amendments') })
