for _, host in ipairs(call('SMEMBERS', prefix .. 'leased:' .. worker)) do
  wait_out_delay(host)
end
call('ZADD', prefix .. 'workers', now + given.lease, worker)
return number('applied', worker)
