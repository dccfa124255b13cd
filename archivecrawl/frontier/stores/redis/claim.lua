-- Runs in the run's own place, since the hosts of one IP address are in many shards.
--   claims            hash: address -> worker
--   claims:<worker>   set of its addresses
local function give_up_claims(holder, kept)
  for _, address in ipairs(call('SMEMBERS', 'claims:' .. holder)) do
    if not kept[address] then
      call('HDEL', 'claims', address)
      call('SREM', 'claims:' .. holder, address)
    end
  end
end

for _, dead in ipairs(renew_lease()) do
  give_up_claims(dead, {})
end
local claimed = {}
for _, address in ipairs(given.claims) do
  claimed[address] = true
  if call('HSETNX', 'claims', address, worker) == 1 then
    call('SADD', 'claims:' .. worker, address)
  end
end
give_up_claims(worker, claimed)
return answer({ call('ZCARD', 'workers'), call('SMEMBERS', 'claims:' .. worker) })
