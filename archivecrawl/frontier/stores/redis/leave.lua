-- Ends the worker's leases now, in case it has not given its hosts back.
call('ZADD', 'workers', 0, worker)
return answer(0)
