-- Returns the number of the worker's last changes, and the journals that it left here.
call('HSET', 'tokens', worker, token)
for _, host in ipairs(call('SMEMBERS', 'leased:' .. worker)) do
  wait_out_delay(host)
end
call('ZADD', 'workers', now + given.lease, worker)
return answer({ number('applied', worker), (list_journals()) })
