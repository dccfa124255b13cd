for _, host in ipairs(call('SMEMBERS', 'leased:' .. worker)) do
  wait_out_delay(host)
end
call('ZADD', 'workers', now + given.lease, worker)
return number('applied', worker)
